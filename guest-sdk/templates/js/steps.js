import { event, step, t } from "stepwell";

export const Measure = event("Measure", { text: t.string }, { role: "start" });
export const Word = event("Word", { text: t.string });
export const Measured = event("Measured", { letters: t.integer });
export const Total = event("Total", { words: t.integer, letters: t.integer }, { role: "stop" });

// An array fans out: each word gets a call of its own.
export const split = step({ takes: Measure, fansOut: Word }, ({ text }) =>
  (text.match(/\S+/g) ?? []).map((word) => new Word({ text: word })),
);

export const measure = step({ takes: Word, emits: Measured }, (word, ctx) => {
  ctx.add("words", 1);
  return new Measured({ letters: [...word.text].length });
});

// A batch joins, once every word is done.
export const total = step({ batch: Measured, emits: Total }, (all, ctx) => {
  const letters = all.reduce((sum, word) => sum + word.letters, 0);
  return new Total({ words: ctx.get("words", 0), letters });
});
