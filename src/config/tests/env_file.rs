use std::path::Path;

use proptest::prelude::*;
use secrecy::ExposeSecret;

use crate::config::env_file::{EnvFile, line};
use crate::model::seeded;

fn parse(text: &str) -> EnvFile {
    EnvFile::parse(Path::new("/.env"), text.as_bytes()).unwrap()
}

fn value_of_a(text: &str) -> Option<String> {
    Some(parse(text).values.get("A")?.expose_secret().to_string())
}

#[test]
fn each_way_to_write_a_value() {
    for (text, value) in [
        ("A=b", "b"),
        ("\u{feff}A=b\r\n", "b"),
        ("  export\tA = b  ", "b"),
        ("A=b # why", "b"),
        ("A= # why", ""),
        ("A=b#c=d", "b#c=d"),
        ("A=$HOME", "$HOME"),
        ("A='b \\n # c' # why", "b \\n # c"),
        ("A=\"b\\n\\t\\\"\\\\\\q\"", "b\n\t\"\\\\q"),
        ("A=é\nB=c", "é"),
        ("A=old\n#A=no\nA=new", "new"),
    ] {
        assert_eq!(value_of_a(text).as_deref(), Some(value), "{text}");
    }
}

#[test]
fn a_bad_line_is_skipped_by_number_and_never_quoted() {
    let parsed = parse("hunter2\nA=\"hunter2\n1A=hunter2\nA='a'hunter2\nA=“hunter2”\nB=hunter2");
    assert_eq!(parsed.values.keys().collect::<Vec<_>>(), ["B"]);
    let lines: Vec<_> = parsed.warnings.iter().filter_map(|warning| warning.line).collect();
    assert_eq!(lines, [1, 2, 3, 4, 5]);
    assert!(!format!("{parsed:?}").contains("hunter2"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_reads_back(value in "[^\\x00]{0,12}|[\"'\\\\#= \n\r\tn$]{0,12}", end in "\n|\r\n") {
        prop_assert_eq!(value_of_a(&line("A", &value).replace('\n', &end)), Some(value));
    }

    #[test]
    fn no_line_disturbs_the_next(junk in "[B-Z\"'\\\\#= \n\r\té]{0,30}") {
        prop_assert_eq!(value_of_a(&format!("{junk}\nA=b\n{junk}")), Some("b".into()));
    }
}
