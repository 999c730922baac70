use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub(crate) const COTTAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/demo/house.json");
pub(crate) const COTTAGE_SETTINGS: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/demo/settings.yaml");

/// A run of `brain` with an empty environment.
#[derive(Clone, Default)]
pub(crate) struct Brain {
    arguments: Vec<std::ffi::OsString>,
    variables: Vec<(String, String)>,
    input: Vec<u8>,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) fn brain() -> Brain {
    Brain::default()
}

pub(crate) fn cottage() -> Brain {
    brain().args(["--house", COTTAGE, "--settings", COTTAGE_SETTINGS])
}

impl Brain {
    pub(crate) fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub(crate) fn path(self, flag: &str, path: impl AsRef<Path>) -> Self {
        self.args([OsStr::new(flag), path.as_ref().as_os_str()])
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub(crate) fn run<S: AsRef<OsStr>>(&self, command: impl IntoIterator<Item = S>) -> Ran {
        let mut child = Command::new(env!("CARGO_BIN_EXE_brain"))
            .args(command)
            .args(&self.arguments)
            .env_clear()
            .envs(self.variables.clone())
            .current_dir(std::env::temp_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), self.input.clone());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (out, err) = (text(output.stdout), text(output.stderr));
        assert!(!err.contains("panicked"), "{err}");
        Ran { code: output.status.code().unwrap_or_else(|| panic!("killed: {err}")), out, err }
    }

    /// The answers to some requests on `client:act`.
    pub(crate) fn batch(&self, requests: &[Value]) -> Vec<Value> {
        let lines: String = requests.iter().map(|request| format!("{request}\n")).collect();
        let ran =
            self.clone().input(lines).run(["check", "--batch", "-", "--channel", "client:act"]);
        assert_eq!(ran.code, 0, "{}", ran.err);
        let answers = json_lines(&ran.out);
        assert_eq!(answers.len(), requests.len());
        answers
    }

    /// Checks the verdict on each [`call`].
    #[track_caller]
    pub(crate) fn answers(&self, expected: &[(&str, &str)]) {
        let calls: Vec<_> = expected.iter().map(|(request, _)| call(request)).collect();
        for (answer, (request, verdict)) in self.batch(&calls).iter().zip(expected) {
            assert_eq!(answer["verdict"], *verdict, "{request}: {}", answer["reason"]);
        }
    }
}

/// A batch line from `script.ring`, `light.turn_on light.hall` or `light.turn_on {area_id: hall}`.
pub(crate) fn call(request: &str) -> Value {
    let (name, rest) = request.split_once(' ').unwrap_or((request, "{}"));
    let (domain, service) = name.split_once('.').unwrap();
    let data: Value = match rest.starts_with('{') {
        true => serde_yaml::from_str(rest).unwrap(),
        false => serde_json::json!({ "entity_id": rest }),
    };
    serde_json::json!({"call": {"domain": domain, "service": service, "data": data}})
}

impl Ran {
    #[track_caller]
    pub(crate) fn fails_with(&self, parts: &[&str]) {
        assert_eq!(self.code, 1, "{}{}", self.out, self.err);
        assert!(parts.iter().all(|part| self.err.contains(part)), "{}", self.err);
    }
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}
