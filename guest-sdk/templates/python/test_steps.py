from stepwell.testing import TestContext

from steps import Measured, Word, measure


def test_a_word_is_measured_and_counted():
    ctx = TestContext()
    assert ctx.run(measure, Word(text="three")) == Measured(letters=5)
    assert ctx.state == {"words": 1}
