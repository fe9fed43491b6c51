//! What the deny rules hold before any rule file adds to them.

use std::sync::LazyLock;

/// A file with one of these is about credentials, and is not one.
const SOURCE_EXTENSIONS: &str =
    "c cc cjs cpp cs cts dart ex exs go h hpp java js jsx kt mjs mts php py rb rs scala svelte swift ts tsx vue";
const TEMPLATE_EXTENSIONS: &str = "d.ts dist example sample template";

const CREDENTIALS: &str = "**/credentials !**/credentials/ **/credentials/** !**/credentials/**/ **/*-credentials.*";

/// These come last, so that no exception reaches into them.
const SECRETS: &str = "
    .envrc *.pem *.p12 *.pfx *.jks *.ppk
    **/.ssh/** **/.ssh/id_* **/.ssh/known_hosts **/.ssh/config
    **/id_rsa **/id_dsa **/id_ecdsa **/id_ecdsa_sk **/id_ed25519 **/id_ed25519_sk **/.gnupg/**
    **/.aws/credentials **/.azure/credentials **/.gcloud/**/*.json **/.config/gcloud/** **/.kube/config
    **/.npmrc .npmrc **/.pypirc .pypirc **/pip/pip.conf **/.cargo/credentials.toml **/.docker/config.json
    **/.netrc **/.git-credentials **/.config/gh/hosts.yml **/.pgpass **/.my.cnf **/.vault-token
    **/.venv/** **/venv/**";

/// In gitignore syntax, so the last match wins.
pub static DEFAULT_PATTERNS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let words = |list: &'static str| list.split_whitespace().map(String::from);
    let sources = words(SOURCE_EXTENSIONS).flat_map(|extension| {
        [
            format!("!**/credentials/**/*.{extension}"),
            format!("!**/*-credentials.{extension}"),
            format!("!**/*-credentials.*.{extension}"),
        ]
    });
    let templates =
        words(TEMPLATE_EXTENSIONS).flat_map(|extension| [format!("!.env.{extension}"), format!("!.env.*.{extension}")]);
    words(CREDENTIALS).chain(sources).chain(words(".env .env.*")).chain(templates).chain(words(SECRETS)).collect()
});

/// The hidden folders in which those patterns look for secrets.
const SECRET_FOLDERS: &str = ".aws .azure .cargo .config .docker .gcloud .gnupg .kube .ssh";

/// The length of the path before the first such folder in it. A call that starts inside one must not get past its rules.
pub fn len_above_secret_folder(folded: &[u8]) -> Option<usize> {
    let is_secret = |rest: &[u8]| SECRET_FOLDERS.split(' ').any(|name| crate::path::holds(name.as_bytes(), rest));
    memchr::memmem::find_iter(folded, b"/.").find(|at| is_secret(&folded[at + 1..]))
}
