//! A stand-in for the companion apps' push relay, and for how the Android app shows what it passes on.
//! It behaves as `handlers.js` and `android.js` of home-assistant/mobile-apps-fcm-push do.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

const PUSHES_A_DAY: usize = 500;
const MAX_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Device {
    pub(super) sent_today: usize,
    pub(super) is_app_removed: bool,
    /// What was handed to Firebase, which has the keys `android` and `data`.
    pub(super) delivered: Vec<Value>,
}

impl Device {
    fn push(&mut self, request: &Value) -> (u16, Value) {
        let is_counted = request["message"] != "clear_notification";
        if is_counted && self.sent_today >= PUSHES_A_DAY {
            return (429, json!({"errorType": "RateLimited", "message": "Too many today."}));
        }
        let payload = android_payload(request);
        if self.is_app_removed || payload["data"].to_string().len() > MAX_BYTES {
            return (500, json!({"message": "Firebase refused it."}));
        }
        self.sent_today += usize::from(is_counted);
        self.delivered.push(payload);
        (201, json!({"messageId": "made-up"}))
    }
}

fn android_payload(request: &Value) -> Value {
    let given = &request["data"];
    let mut data = json!({"message": request["message"], "title": request["title"]});
    for key in ["tag", "clickAction", "channel", "importance", "sticky", "timeout"] {
        if let Some(value) = given.get(key) {
            data[key] = value.as_str().map_or_else(|| value.to_string(), String::from).into();
        }
    }
    for (button, number) in given["actions"].as_array().into_iter().flatten().zip(1..) {
        data[format!("action_{number}_key")] = button["action"].clone();
    }
    // The relay drops a `ttl` of 0, as JavaScript takes that for false.
    let ttl = given["ttl"].as_u64().filter(|ttl| *ttl > 0);
    json!({"android": {"ttl": ttl, "priority": given["priority"]}, "data": data})
}

/// Android's `prepareText` makes a break of each of these, and then reads the text as HTML.
pub(super) fn lines_on_android(message: &str) -> usize {
    let breaks = ["\n", "\r", r"\n", r"\r", "<br>", "&#10;", "&#x2028;"];
    1 + breaks.iter().map(|it| message.matches(it).count()).sum::<usize>()
}

type Devices = HashMap<String, Device>;

pub(super) struct PushRelay {
    pub(super) url: String,
    devices: Arc<Mutex<Devices>>,
}

fn serve(mut stream: TcpStream, devices: &Mutex<Devices>) {
    let mut reader = BufReader::new(&stream);
    let head = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.map(|line| line.to_lowercase()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let request: Value = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    let token = request["push_token"].as_str().unwrap();
    let (status, body) = devices.lock().unwrap().entry(token.into()).or_default().push(&request);
    let head = "content-type: application/json\r\nconnection: close";
    write!(stream, "HTTP/1.1 {status} Answer\r\n{head}\r\n\r\n{body}").unwrap();
}

impl PushRelay {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/api/sendPush/android/v1", listener.local_addr().unwrap());
        let devices = Arc::<Mutex<Devices>>::default();
        let served = devices.clone();
        std::thread::spawn(move || listener.incoming().for_each(|it| serve(it.unwrap(), &served)));
        Self { url, devices }
    }

    /// Looks at or changes the device with this push token.
    pub(super) fn device<T>(&self, token: &str, work: impl FnOnce(&mut Device) -> T) -> T {
        work(self.devices.lock().unwrap().entry(token.into()).or_default())
    }
}
