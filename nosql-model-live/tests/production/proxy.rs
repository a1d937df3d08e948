//! Proxies on loopback, which make a real server fail on cue.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use serde_json::Value as Json;

/// Serves each connection on a thread of its own, until the tests end. Gives `url` with the proxy's address in it.
pub fn listen(url: &str, serve: impl Fn(TcpStream, &str) -> io::Result<()> + Send + Sync + 'static) -> String {
    let server = url.split('/').nth(2).unwrap().to_owned();
    assert!(server.starts_with("127.0.0.1:"), "{server} is not loopback");
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
    spawn(move || {
        for client in listener.incoming().flatten() {
            let (serve, server) = (serve.clone(), server.clone());
            client.set_nodelay(true).unwrap();
            spawn(move || serve(client, &server));
        }
    });
    url
}

/// A proxy that passes a request on, and hangs up in place of the response.
pub struct Lossy {
    pub url: String,
    cue: Arc<Mutex<Option<&'static str>>>,
}

impl Lossy {
    pub fn before(url: &str) -> Self {
        let cue = Arc::new(Mutex::new(None::<&str>));
        let shared = cue.clone();
        let url = listen(url, move |mut client, server| {
            let (mut server, is_doomed) = (TcpStream::connect(server)?, Arc::new(Mutex::new(false)));
            let (mut responses, mut back, doomed) = (server.try_clone()?, client.try_clone()?, is_doomed.clone());
            spawn(move || {
                let mut bytes = [0; 1 << 16];
                while let Ok(count @ 1..) = responses.read(&mut bytes) {
                    if *doomed.lock().unwrap() || back.write_all(&bytes[..count]).is_err() {
                        break;
                    }
                }
                back.shutdown(Shutdown::Both)
            });
            let mut bytes = [0; 1 << 16];
            while let count @ 1.. = client.read(&mut bytes)? {
                let is_cued = |cue: &mut &str| String::from_utf8_lossy(&bytes[..count]).contains(*cue);
                *is_doomed.lock().unwrap() |= shared.lock().unwrap().take_if(is_cued).is_some();
                server.write_all(&bytes[..count])?;
            }
            server.shutdown(Shutdown::Both)
        });
        Self { url, cue }
    }

    /// Does something, during which the response to the first request with that text is lost.
    pub async fn losing<T>(&self, cue: &'static str, work: impl Future<Output = T>) -> T {
        *self.cue.lock().unwrap() = Some(cue);
        let result = work.await;
        assert_eq!(*self.cue.lock().unwrap(), None, "no request had it");
        result
    }
}

/// A status and a body.
pub type Answer = (u16, Json);
/// Sends a request's body to the real server.
pub type Forward<'a> = &'a dyn Fn(&Json) -> Answer;

/// A proxy of DynamoDB's API. `answer` gets each operation's name and body.
pub fn dynamo(url: &str, answer: impl Fn(&str, Json, Forward<'_>) -> Answer + Send + Sync + 'static) -> String {
    listen(url, move |client, server| serve_http(client, server, &answer))
}

pub fn serve_http(
    client: impl Read + Write,
    server: &str,
    answer: &dyn Fn(&str, Json, Forward<'_>) -> Answer,
) -> io::Result<()> {
    let mut client = BufReader::new(client);
    loop {
        let (head, body) = message(&mut client)?;
        let target = head.iter().find_map(|line| line.strip_prefix("x-amz-target: ")).unwrap_or_default();
        let forward = |body: &Json| {
            let mut server = TcpStream::connect(server).unwrap();
            let kept: Vec<&str> =
                head.iter().map(String::as_str).filter(|line| !line.starts_with("content-length")).collect();
            server.write_all(framed(&kept.join("\r\n"), body).as_bytes()).unwrap();
            let (head, body) = message(&mut BufReader::new(server)).unwrap();
            (head[0].split(' ').nth(1).unwrap().parse().unwrap(), body)
        };
        let (status, body) = answer(target.rsplit('.').next().unwrap(), body, &forward);
        let head = format!("HTTP/1.1 {status} Answer\r\ncontent-type: application/x-amz-json-1.0");
        client.get_mut().write_all(framed(&head, &body).as_bytes())?;
    }
}

fn framed(head: &str, body: &Json) -> String {
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.to_string().len())
}

fn message(stream: &mut impl BufRead) -> io::Result<(Vec<String>, Json)> {
    let head = stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head: Vec<String> = head.collect::<Result<_, _>>()?;
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?];
    stream.read_exact(&mut body)?;
    Ok((head, serde_json::from_slice(&body)?))
}

pub fn refusal(status: u16, code: &str) -> Answer {
    (status, serde_json::json!({"__type": format!("com.amazonaws.dynamodb.v20120810#{code}"), "message": "on cue"}))
}
