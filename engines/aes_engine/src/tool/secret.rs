//! Parsing keys and IVs in the common hex notations. Error messages never include any of the text.

use zeroize::Zeroizing;

const KEY_DIGITS: [usize; 3] = [32, 48, 64];

pub fn key(text: &str) -> Result<Zeroizing<Vec<u8>>, String> {
    // A key followed by an IV could be mistaken for one longer key.
    let first_line = text.split(['\r', '\n']).map(digit_count).find(|&count| count > 0);
    let total = digit_count(text);
    let bytes = decode(text, &KEY_DIGITS, "a key has 32, 48 or 64")?;
    for first in [first_line, groups(text).next().map(str::len)].into_iter().flatten() {
        if first < total && KEY_DIGITS.contains(&first) {
            return Err(format!(
                "more follows the first {first} hex digits, so this may be one key or two values; \
                 give only the key, in one piece"
            ));
        }
    }
    Ok(bytes)
}

pub fn iv(text: &str) -> Result<[u8; 16], String> {
    let bytes = decode(text, &[32], "an IV has 32")?;
    Ok(std::array::from_fn(|i| bytes[i]))
}

fn decode(text: &str, lengths: &[usize], rule: &str) -> Result<Zeroizing<Vec<u8>>, String> {
    let mut digits = Zeroizing::new(String::with_capacity(text.len()));
    digits.extend(groups(text));
    if let Some(position) = digits.chars().position(|c| !c.is_ascii_hexdigit()) {
        return Err(format!("digit {} is not hex (0-9, a-f)", position + 1));
    }
    if !lengths.contains(&digits.len()) {
        return Err(format!("{} hex digits were given, and {rule}", digits.len()));
    }
    if groups(text).any(|group| group.len() % 2 == 1) {
        return Err("a separator splits a byte; write two hex digits for each".into());
    }
    hex::decode(&*digits).map(Zeroizing::new).map_err(|_| "this is not hex".into())
}

/// The runs between separators, as in `00 11`, `00:11` or `0x00, 0x11`.
fn groups(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|c: char| c.is_whitespace() || ",;:".contains(c)))
        .map(|group| group.strip_prefix("0x").or(group.strip_prefix("0X")).unwrap_or(group))
        .filter(|group| !group.is_empty())
}

fn digit_count(text: &str) -> usize {
    groups(text).map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const HEX: &str = "00112233445566778899aabbccddeeff";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_spelling_gives_the_same_key(
            bytes: [u8; 32],
            len in select(&[16_usize, 24, 32][..]),
            upper: bool,
            separator in select(&["", " ", "\t", ":", ", ", ";", ", 0x"][..]),
            ends in select(&["", "\n", "\r\n", "\r", "\n\n \t"][..]),
        ) {
            let pairs: Vec<_> = bytes[..len].iter().map(|byte| format!("{byte:02x}")).collect();
            let text = format!("{ends}{}{ends}", pairs.join(separator));
            let text = if upper { text.to_uppercase() } else { text };
            prop_assert_eq!(&key(&text).unwrap()[..], &bytes[..len]);
        }

        #[test]
        fn no_text_panics_or_is_echoed(text in "[0-9a-fx \n:é]{8,70}") {
            prop_assert!(key(&text).err().is_none_or(|message| !message.contains(&text)));
        }
    }

    #[test]
    fn a_line_wrapped_by_xxd_is_one_key() {
        let long = HEX.repeat(2);
        let wrapped = format!("{}\n{}\n", &long[..60], &long[60..]);
        assert_eq!(key(&wrapped).unwrap(), key(&long).unwrap());
    }

    #[test]
    fn faults_are_named() {
        for (text, cause) in [
            (format!("{HEX}\n{HEX}\n"), "one key or two values"),
            (format!("{HEX},{HEX}"), "one key or two values"),
            (HEX[1..].into(), "31 hex digits"),
            (String::new(), "0 hex digits"),
            (HEX.replace('a', "g"), "digit 21 is not hex"),
            (format!("0 {}", &HEX[1..]), "splits a byte"),
        ] {
            assert!(key(&text).unwrap_err().contains(cause), "{text}");
        }
    }
}
