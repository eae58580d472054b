use super::{load, refusal};
use crate::model::{ItemRef, System};

const SERVER: &str = "integrations: {gitea: {host: code.example}}";

#[test]
fn a_server_and_its_repository_are_read_as_people_write_them() {
    for host in ["code.example", "Code.Example/", "https://code.example/"] {
        for name in [
            "code.example/ann/app",
            "gitea:code.example/ann/app",
            "https://Code.Example/ann/app.git",
        ] {
            let text =
                format!("integrations: {{gitea: {{host: '{host}'}}}}\nrepositories: ['{name}']");
            assert_eq!(load(&text).repositories[0].to_string(), "gitea:code.example/ann/app");
        }
    }
}

#[test]
fn a_server_that_cannot_be_used_is_refused_with_the_cause() {
    for (text, cause) in [
        ("integrations: {gitea: {host: 'http://code.example'}}", "plain HTTP is for loopback"),
        ("integrations: {gitea: {host: example.com/git}}", "not a host name"),
        ("integrations: {gitea: {host: github.com}}", "GitHub's host"),
        ("repositories: ['gitea:code.example/ann/app']", "not on the config's Gitea server"),
    ] {
        assert!(refusal(text)[0].message.contains(cause), "{text}");
    }
}

#[test]
fn a_name_without_a_host_is_giteas_only_where_github_has_no_repository() {
    let item = |repositories| {
        let config = load(format!("{SERVER}\nrepositories: [{repositories}]"));
        ItemRef::parse("ann/app#1", config.hosts()).unwrap().to_string()
    };
    assert_eq!(item("code.example/ann/app"), "gitea:code.example/ann/app#1");
    assert_eq!(item("code.example/ann/app, octo/app"), "github:ann/app#1");
}

#[test]
fn a_login_counts_on_its_own_system_alone() {
    let config = load(format!("{SERVER}\nrouting: {{authorizedUsers: [ann, {{gitea: bob}}]}}"));
    let heard = |system: System| ["ann", "bob"].map(|it| config.authorizes(&system.person(it)));
    assert_eq!([System::GitHub, System::Gitea].map(heard), [[true, false], [false, true]]);
}

#[test]
fn the_token_is_kept_from_agents_once_there_is_a_server() {
    let is_kept = |text| load(text).credential_names().contains("GITEA_TOKEN");
    assert_eq!([SERVER, ""].map(is_kept), [true, false]);
}
