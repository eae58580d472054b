//! Characters that show as nothing. Most only hide text, but some are part of how a word or an
//! emoji is spelled, and those are known by what they stand beside.

const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
const AS_EMOJI: char = '\u{fe0f}';
/// England, Scotland and Wales: the only flags that are spelled in tag characters.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];

/// Unicode's default-ignorable code points, and the interlinear annotation marks.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e0fff}')
}

/// The line with only those that its spelling needs. No long run survives, so none carries a message.
pub fn keep_needed(line: &str) -> String {
    let is_right_to_left = line.chars().any(is_right_to_left);
    let (mut kept, mut run, mut before) = (String::with_capacity(line.len()), Vec::new(), ' ');
    for c in line.chars().chain(['\n']) {
        if is_invisible(c) {
            run.push(c);
            continue;
        }
        kept.extend(needed(before, &run, c, is_right_to_left));
        kept.push(c);
        run.clear();
        before = c;
    }
    kept.pop();
    kept
}

/// The start of `run` that belongs between these two visible characters.
fn needed(before: char, run: &[char], after: char, is_right_to_left: bool) -> &[char] {
    let is_in_emoji = is_symbol(before) && is_symbol(after);
    let length = match run {
        [AS_EMOJI, JOINER, ..] if is_in_emoji => 2,
        [JOINER, ..] if is_in_emoji => 1,
        [JOINER | NON_JOINER, ..] if uses_joiners(before) || uses_joiners(after) => 1,
        ['\u{fe0e}' | AS_EMOJI, ..] if is_symbol(before) || after == '\u{20e3}' => 1,
        ['\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e01ef}', ..] if is_ideograph(before) => 1,
        ['\u{180b}'..='\u{180f}', ..] if matches!(before, '\u{1820}'..='\u{18aa}') => 1,
        ['\u{200b}', ..] if is_unspaced(before) && is_unspaced(after) => 1,
        // These marks settle which way the punctuation beside them runs. Overrides never stay.
        ['\u{200e}' | '\u{200f}' | '\u{61c}', ..] if is_right_to_left => 1,
        _ if before == '🏴' => flag_length(run),
        _ => 0,
    };
    &run[..length]
}

fn flag_length(run: &[char]) -> usize {
    let spells = |flag: &&str| {
        let tags = flag.chars().chain(['\u{7f}']).map(|c| 0xe0000 + u32::from(c));
        run.iter().map(|&c| u32::from(c)).take(flag.len() + 1).eq(tags)
    };
    FLAGS.into_iter().find(spells).map_or(0, |flag| flag.len() + 1)
}

/// The blocks that emoji come from.
fn is_symbol(c: char) -> bool {
    matches!(c,
        '©' | '®' | '‼' | '⁉' | '™' | 'ℹ' | '\u{2194}'..='\u{2bff}' | '〰' | '〽' | '㊗' | '㊙'
        | '\u{1f000}'..='\u{1faff}')
}

/// Arabic and its neighbours, the Indic scripts, Tibetan, Myanmar, Khmer and Mongolian.
fn uses_joiners(c: char) -> bool {
    matches!(c,
        '\u{600}'..='\u{dff}' | '\u{f00}'..='\u{109f}' | '\u{1780}'..='\u{18af}'
        | '\u{fb50}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Thai, Lao, Myanmar and Khmer, where a space of no width is all that parts two words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && c.is_alphabetic()
}

#[cfg(test)]
mod tests {
    use super::keep_needed;

    #[test]
    fn what_spells_a_word_or_an_emoji_stays() {
        for line in [
            "می\u{200c}خواهم API\u{200c}ها",
            "ශ්\u{200d}රී and क्\u{200c}ष",
            "👩🏽\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 ⚠\u{fe0f} 1\u{fe0f}\u{20e3}",
            "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            "葛\u{e0100}城 ᠠ\u{180b}",
            "שלום C++\u{200e}!",
            "ខ្ញុំ\u{200b}ចង់",
        ] {
            assert_eq!(keep_needed(line), line);
        }
    }

    #[test]
    fn what_only_hides_or_reorders_goes() {
        for (line, left) in [
            ("pass\u{200c}wo\u{200d}r\u{200b}d\u{fe0f}\u{200f}", "password"),
            ("\u{202e}שלום\u{2066}", "שלום"),
            ("می\u{200c}\u{200d}\u{200c}خ", "می\u{200c}خ"),
            ("😀\u{fe0f}\u{fe01}\u{e0142}", "😀\u{fe0f}"),
            ("🏴\u{e0072}\u{e006d}\u{e007f}", "🏴"),
        ] {
            assert_eq!(keep_needed(line), left);
        }
    }
}
