//! The real CLIs have rules of their own for invisible characters.

use super::*;

const SPELLED: [&str; 4] = [
    "می\u{200c}خواهم",
    "ශ්\u{200d}රී",
    "👩\u{200d}💻 ⚠\u{fe0f} 1\u{fe0f}\u{20e3}",
    "שלום C++\u{200e}!",
];
/// A CLI may take something out of these, and must still take the message.
const RARER: &str = "API\u{200c}ها 葛\u{e0100}城 ខ្ញុំ\u{200b}ចង់ ᠠ\u{180b} →\u{200d}→ \
                     🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";

#[test]
fn words_that_need_invisible_characters_reach_each_model_whole() {
    in_sandbox(|| {
        for harness in ["claude", "codex"] {
            let world = World::with(&format!("routing: {{defaultHarness: {harness}}}"));
            let model = MockModel::serve(&world);
            let item = started(&world);
            tell(&world, &item, &format!("{}\nSo much for that.", SPELLED.join("\n")));
            let said = model.hears(&world, "So much for that.");
            let lost = Vec::from_iter(SPELLED.iter().filter(|words| !said.contains(**words)));
            assert!(lost.is_empty(), "{harness} lost {lost:?}");

            tell(&world, &item, &format!("{RARER}\nAnd for these."));
            assert_eq!(model.hears(&world, "And for these.").matches("And for these.").count(), 1);
        }
    });
}
