//! `kinray hil` with the plant on the desktop: tables, a conversation, and ArduPilot's protocol.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

/// One kilogram, a metre above the floor. The first thruster is at its left, and the second at its right.
const DRONE: &str = r#"<mujoco><option timestep="0.0025" gravity="0 0 -10"/><worldbody><geom type="plane" size="0 0 1"/>
  <body pos="2 3 1"><freejoint/><geom size="0.1" mass="1"/><site name="left" pos="0 0.1 0"/>
    <site name="right" pos="0 -0.1 0"/><site name="down" quat="0 1 0 0"/></body></worldbody>
  <default><motor gear="0 0 1" ctrlrange="0 10"/></default>
  <actuator><motor name="left" site="left"/><motor name="right" site="right"/></actuator>
  <sensor><rangefinder site="down"/>IMU</sensor></mujoco>"#;

fn kinray(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kinray"));
    command.args(line.split(' ')).current_dir(folder);
    command
}

fn output(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn lockstep_writes_what_run_writes_and_real_time_gets_as_far() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("push.csv"), "time,push\n0.1,2\n0.37,-2\n").unwrap();
    let rows = |line: &str| output(kinray(&folder, &format!("{line} cartpole --every 7 --ctrl push.csv")));
    assert_eq!(rows("hil --steps 280"), rows("run --steps 280"));
    let last = rows("hil --real-time --steps 21");
    assert!(
        last.lines().last().unwrap().split(',').nth(1).unwrap().parse::<f64>().unwrap() >= 0.105,
        "{last}"
    );
}

#[test]
fn each_line_of_controls_is_answered_and_a_wrong_one_is_located() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("lines"), "{}\n{\"ctrl\": [3]}\n{\"ctrl\": [3, 4]}\n").unwrap();
    let stdin = fs::File::open(folder.path().join("lines")).unwrap();
    let output = kinray(&folder, "hil cartpole --every 5").stdin(stdin).output().unwrap();
    let answers: Vec<Value> = output.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect();
    assert!(
        answers[0]["time"] == 0.0
            && answers[1]["time"] == 0.025
            && answers[1]["qvel"][0].as_f64() > Some(0.0)
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("standard input:3: ctrl has 2 numbers"));
}

struct Ended(Child);

impl Drop for Ended {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn an_autopilot_sees_the_drone_in_its_own_axes_with_and_without_an_imu() {
    for imu in ["", r#"<gyro site="down"/><accelerometer site="down"/>"#] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("drone.xml"), DRONE.replace("IMU", imu)).unwrap();
        let mut command = kinray(&folder, "hil drone.xml --ardupilot 127.0.0.1:0 --channels 4,1");
        let mut server = Ended(command.stderr(Stdio::piped()).spawn().unwrap());
        let greeting = BufReader::new(server.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(greeting.strip_prefix("waiting for ArduPilot on ").expect(&greeting)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let fly = |frame: u16, left: u16, right: u16| {
            let mut words = [0; 20];
            words[..8].copy_from_slice(&[18458, 200, frame, 0, right, 1000, 1000, left]);
            socket
                .send(b"not ArduPilot")
                .and(socket.send(words.map(u16::to_le_bytes).as_flattened()))
                .unwrap();
            let mut bytes = [0; 1024];
            let length = socket.recv(&mut bytes).unwrap();
            assert!(bytes[0] == b'\n' && bytes[length - 1] == b'\n');
            serde_json::from_slice::<Value>(&bytes[..length]).unwrap()
        };
        let is_near = |found: &Value, wanted: [f64; 3]| {
            (0..3).all(|k| (found[k].as_f64().unwrap() - wanted[k]).abs() < 1e-3)
        };

        let hover = fly(5, 1500, 1500);
        assert!(
            is_near(&hover["position"], [2.0, -3.0, -1.0])
                && is_near(&hover["imu"]["accel_body"], [0.0, 0.0, -10.0]),
            "{hover}"
        );
        assert!(hover["timestamp"] == 0.005 && hover["rng_1"] == 1.0, "{hover}");
        // More thrust at the left rolls it to the right, which is positive, at 0.1 m × 4 N / 0.004 kg·m².
        let roll = fly(6, 1900, 1500);
        assert!(
            is_near(&roll["imu"]["gyro"], [0.5, 0.0, 0.0]) && is_near(&roll["velocity"], [0.0, 0.0, -0.02]),
            "{roll}"
        );
        assert!(roll["quaternion"][1].as_f64() > Some(0.0));
        assert_eq!(fly(6, 1000, 1000), roll);
        assert_eq!(fly(0, 1500, 1500), hover);
    }
}
