//! A server on loopback that answers each JSON request by a function.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) retry_after: Option<u32>,
    pub(crate) body: Value,
}

impl Reply {
    pub(crate) fn ok(body: Value) -> Self {
        Self { status: 200, retry_after: None, body }
    }

    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self { status, ..Self::ok(json!({"error": {"message": message}})) }
    }

    fn send(&self, mut stream: TcpStream) {
        let body = self.body.to_string();
        let mut head = format!("HTTP/1.1 {} \r\ncontent-length: {}\r\n", self.status, body.len());
        head.extend(self.retry_after.map(|seconds| format!("retry-after: {seconds}\r\n")));
        write!(stream, "{head}\r\n{body}").unwrap();
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    pub(crate) fn start(mut answer: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = read_body(&stream);
                let reply = answer(&request);
                requests.lock().unwrap().push(request);
                reply.send(stream);
            }
        });
        server
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_body(stream: &TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap()
}
