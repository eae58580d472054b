//! People who may talk to one item's agent, without commanding it.

use crate::core::engine::Engine;
use crate::model::{Error, ItemRef, Result, Time};
use crate::store::records::Collaborator;

/// The logins in `text`, with or without their `@`.
fn logins(text: &str) -> Result<Vec<&str>> {
    let words =
        text.lines().next().unwrap_or("").split([' ', '\t', ',']).filter(|word| !word.is_empty());
    // Among other words only mentions count, so that "please" is not taken for a login.
    let words: Vec<&str> = words.filter(|word| !word.starts_with("instance:")).collect();
    let named = words.iter().filter(|word| words.len() == 1 || word.starts_with('@'));
    let logins: Vec<&str> =
        named.map(|word| word.trim_start_matches('@').trim_end_matches('.')).collect();
    let is_login = |login: &&str| {
        (1..=39).contains(&login.len())
            && login.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if logins.is_empty() || !logins.iter().all(is_login) {
        return Err(Error::refused("it needs one or more GitHub logins, each written as `@login`"));
    }
    Ok(logins)
}

pub fn grant(engine: &Engine, item: &ItemRef, named: &str, by: &str, source: &str) -> Result<()> {
    let logins = logins(named)?;
    engine.items().update(item, |record| {
        let users = &mut record.collaborators.get_or_insert_default().users;
        for login in logins {
            if !users.iter().any(|user| user.login.eq_ignore_ascii_case(login)) {
                users.push(Collaborator {
                    login: login.to_owned(),
                    added_by: by.to_owned(),
                    added_at: Time::now(),
                    source: source.to_owned(),
                    ..Collaborator::default()
                });
            }
        }
        Ok(())
    })
}

pub fn revoke(engine: &Engine, item: &ItemRef, named: &str) -> Result<()> {
    let logins = logins(named)?;
    engine.items().update(item, |record| {
        if let Some(section) = &mut record.collaborators {
            section
                .users
                .retain(|user| !logins.iter().any(|login| user.login.eq_ignore_ascii_case(login)));
        }
        record.collaborators.take_if(|section| section.users.is_empty());
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::logins;

    #[test]
    fn only_mentions_or_a_lone_word_are_logins() {
        assert_eq!(logins("@carol, @Dan please.\n@eve").unwrap(), ["carol", "Dan"]);
        assert_eq!(logins("carol instance:laptop").unwrap(), ["carol"]);
        for text in ["", "carol please", "@org/team", "@"] {
            assert!(logins(text).is_err(), "{text}");
        }
    }
}
