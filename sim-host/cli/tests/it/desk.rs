//! A scratch folder in which the command is run.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// One kilogram on a slide, pushed by a motor, with steps of 0.1 s.
const SLED: &str = r#"<mujoco><option timestep="0.1" gravity="0 0 0"/><worldbody>
  <body><joint name="=a,b" type="slide"/><geom size="0.1" mass="1"/></body></worldbody>
  <actuator><motor name="push" joint="=a,b"/></actuator><sensor><jointvel joint="=a,b"/></sensor>
  <keyframe><key name="far" qpos="7"/></keyframe></mujoco>"#;

pub(crate) struct Desk(pub(crate) TempDir);

impl Desk {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in [("sled.xml", SLED), ("stdin", "")].iter().chain(files) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinray"));
        let stdin = fs::File::open(self.0.path().join("stdin")).unwrap();
        command.args(line.split(' ')).current_dir(&self.0).stdin(stdin);
        command
    }

    #[track_caller]
    pub(crate) fn output(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(&self, line: &str, status: i32, cause: &str) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(cause), "{line}: {message}");
    }

    pub(crate) fn rows(&self, line: &str) -> Vec<Vec<f64>> {
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        self.output(line).lines().skip(1).map(row).collect()
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}
