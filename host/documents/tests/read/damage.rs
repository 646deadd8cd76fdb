use serde_json::Value;
use stepwell_documents::{Format, ReadError};

use crate::read;

const SAMPLES: [(Format, &str); 4] = [
    (Format::Jsonc, "{\"é\": [1.5e3, -0, \"\\ud83d\\ude00\"], /* c */ \"b\": {\"c\": null,}} // d"),
    (
        Format::Yaml,
        "%YAML 1.2\n---\né: &a {b: 0x1, c: !!str d} # e\nf:\n- <<: *a\n  ? [g]\n  : |\n    h\n...\n--- 'é'\n",
    ),
    (Format::Toml, "a.'é' = [1, {b = 0x1}] # c\n[d]\ne = \"\"\"\nf\"\"\"\n[[g.h]]\ni = 2020-01-02 03:04:05\n"),
    (
        Format::Hcl,
        "a \"é\" {\n  b = [1, {c = \"${d}é\"}][0] # e\n  f = <<-E\n  %{if g}h%{endif}\n  E\n  i { j = -1 }\n}\n",
    ),
];

#[test]
fn a_damaged_file_gives_valid_json_or_a_fault_on_one_of_its_lines() {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for (format, sample) in SAMPLES.into_iter().cycle().take(40_000) {
        let mut bytes = sample.as_bytes().to_vec();
        for _ in 0..=below(3) {
            let (at, from) = (below(bytes.len() - 3), below(sample.len() - 3));
            bytes.splice(at..at + below(4), sample.as_bytes()[from..from + below(4)].iter().copied());
        }
        match read(format, &bytes) {
            Ok(file) => {
                assert_eq!(file.documents().map(|document| document.text()).collect::<String>(), file.text().as_str());
                for document in file.documents() {
                    serde_json::from_str::<Value>(document.data().unwrap().get()).unwrap();
                    assert!(document.locate(&[]).line >= document.first_line());
                }
            }
            Err(ReadError::Syntax { place, .. }) => {
                assert!(place.line as usize <= bytes.split(|&byte| byte == b'\n').count());
            }
            Err(other) => panic!("{other}"),
        }
    }
}
