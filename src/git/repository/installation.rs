//! Finds the config that comes with Git for Windows, which sets `core.autocrlf`. gix would start git to ask for it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::discovery::read_control_file;
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::{Links, host};

/// Where git lies if it is not on the `PATH`: for all users, for one user, and from Scoop.
const USUAL_PLACES: [(&str, &str); 4] = [
    ("ProgramFiles", "Git"),
    ("LOCALAPPDATA", "Programs/Git"),
    ("SCOOP", "apps/git/current"),
    ("USERPROFILE", "scoop/apps/git/current"),
];

/// It is empty if there is none.
pub fn system_config() -> PathBuf {
    static INSTALLED: LazyLock<Option<PathBuf>> = LazyLock::new(|| find(|name| env::var_os(name)));
    env::var_os("GIT_CONFIG_SYSTEM").map(PathBuf::from).or_else(|| INSTALLED.clone()).unwrap_or_default()
}

fn find(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let search_path = variable("PATH").unwrap_or_default();
    let on_path = env::split_paths(&search_path).filter_map(|folder| parse(&folder)).filter_map(installation_behind);
    let usual = USUAL_PLACES.iter().filter_map(|(base, rest)| parse(&Path::new(&variable(base)?).join(rest)));
    on_path.chain(usual).map(|root| root.join(b"etc/gitconfig")).find(is_file).map(|path| path.to_native())
}

/// The installation that the `git.exe` in this folder belongs to.
fn installation_behind(folder: AbsPath) -> Option<AbsPath> {
    let program = Some(folder.join(b"git.exe")).filter(is_file)?;
    let folder = host::real_path(&scoop_target(&folder).unwrap_or(program)).parent();
    let is_named =
        |path: &AbsPath, names: &[&str]| names.iter().any(|name| path.name().eq_ignore_ascii_case(name.as_bytes()));
    let above = is_named(&folder, &["cmd", "bin"]).then(|| folder.parent())?;
    Some(if is_named(&above, &["mingw32", "mingw64", "ucrt64", "clangarm64"]) { above.parent() } else { above })
}

/// Scoop's `git.exe` only starts the program that the file beside it names.
fn scoop_target(folder: &AbsPath) -> Option<AbsPath> {
    let shim = String::from_utf8(read_control_file(&folder.join(b"git.shim")).ok()??).ok()?;
    let path = shim.lines().find_map(|line| line.trim_start_matches('\u{FEFF}').strip_prefix("path = "))?;
    parse(Path::new(path.trim().trim_matches('"')))
}

/// A relative path would lead into whatever project the process was started in.
fn parse(path: &Path) -> Option<AbsPath> {
    AbsPath::parse(path.as_os_str().as_encoded_bytes()).ok().filter(|_| path.is_absolute())
}

fn is_file(path: &AbsPath) -> bool {
    host::stat(path, Links::Follow).is_ok_and(|stat| stat.kind == Kind::File)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_of_the_git_in_use_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let top = host::real_path(&parse(folder.path()).unwrap());
        let at = |name: &str| top.join(name.as_bytes());
        let plant = |name: &str, content: &str| {
            host::create_folders(&at(name).parent()).unwrap();
            host::write_new(&at(name), content).unwrap();
        };
        let scoop = "home/scoop/apps/git/current";
        for root in ["all/Git", "local/Programs/Git", scoop, "portable"] {
            for name in ["etc/gitconfig", "cmd/git.exe", "bin/git.exe", "mingw64/bin/git.exe"] {
                plant(&format!("{root}/{name}"), "");
            }
        }
        for name in ["shims/git.exe", "stray/tools/git.exe", "stray/etc/gitconfig"] {
            plant(name, "");
        }
        plant("shims/git.shim", &format!("path = \"{}\"\r\n", at(&format!("{scoop}/bin/git.exe"))));

        for (on_path, variables, expected) in [
            (&["missing", "portable/cmd", "all/Git/cmd"][..], &[("ProgramFiles", "all")][..], Some("portable")),
            (&["portable/mingw64/bin"], &[], Some("portable")),
            (&["shims"], &[("ProgramFiles", "all")], Some(scoop)),
            (&["stray/tools"], &[], None),
            (&[], &[("ProgramFiles", "all"), ("LOCALAPPDATA", "local")], Some("all/Git")),
            (&[], &[("ProgramFiles", "missing"), ("LOCALAPPDATA", "local")], Some("local/Programs/Git")),
            (&[], &[("USERPROFILE", "home")], Some(scoop)),
            (&[], &[("SCOOP", "home/scoop")], Some(scoop)),
        ] {
            let found = find(|name| match name {
                "PATH" => env::join_paths(on_path.iter().map(|folder| at(folder).to_native())).ok(),
                _ => variables.iter().find(|(known, _)| *known == name).map(|(_, path)| at(path).to_native().into()),
            });
            let expected = expected.map(|root| at(root).join(b"etc/gitconfig").to_native());
            assert_eq!(found, expected, "{on_path:?} {variables:?}");
        }
    }
}
