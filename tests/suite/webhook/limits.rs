//! Clients that send too much, or too slowly.

use std::io::{Read, Write};
use std::time::Duration;

use super::*;

fn begin(w: &World, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", w.webhook_port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    write!(stream, "POST /gh-webhook HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n").unwrap();
    stream
}

/// All that the server sends before it closes the connection.
fn answer(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

fn peak_memory_mib(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn oversized_and_slow_clients_are_turned_away_and_delay_nobody() {
    let w = World::listening(ENABLED);
    let _receiver = receive(&w, "");
    let mut slow_headers = TcpStream::connect(("127.0.0.1", w.webhook_port)).unwrap();
    slow_headers.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    slow_headers.write_all(b"POST /gh-webhook HTTP/1.1\r\n").unwrap();
    let slow_bodies = [begin(&w, 100), begin(&w, 20 << 20)];

    // Not a byte of this body is ever sent.
    assert!(answer(begin(&w, (25 << 20) + 1)).starts_with("HTTP/1.1 413"));
    post_comment(&w, 1, "meanwhile").is(202);
    assert!(!answer(slow_headers).starts_with("HTTP/1.1 2"));
    for stream in slow_bodies {
        assert!(answer(stream).starts_with("HTTP/1.1 408"));
    }
}

#[test]
fn many_large_unsigned_bodies_take_bounded_memory_and_a_bounded_log() {
    let w = World::listening(ENABLED);
    let receiver = receive(&w, "");
    let (before, body) = (peak_memory_mib(&receiver), vec![b'x'; 8 << 20]);
    std::thread::scope(|threads| {
        for _ in 0..40 {
            threads.spawn(|| {
                let mut stream = begin(&w, body.len());
                stream.write_all(&body).unwrap();
                assert!(answer(stream).starts_with("HTTP/1.1 401"));
            });
        }
    });
    let grown = peak_memory_mib(&receiver) - before;
    assert!(grown < 64, "320 MiB of bodies took {grown} MiB");
    assert_eq!(w.events("webhook.rejected").len(), 30);
    post_comment(&w, 1, &"y".repeat(1 << 20)).is(202);
}

#[test]
fn a_large_payload_is_taken_unless_a_text_is_longer_than_any_of_githubs() {
    let w = World::listening(ENABLED);
    let _receiver = receive(&w, "");
    let mut large = comment_payload(APP, 1, &"\u{1}".repeat(256 << 10));
    large["issue"]["unread"] = "x".repeat(2 << 20).into();
    post(&w, "issue_comment", "1", &large.to_string()).is(202);
    let taken = w.wait_event("webhook.received", |event| event["delivery_id"] == "1");
    assert_eq!(taken["work_item"], "github:octo/app#1");

    post_comment(&w, 2, &"y".repeat(2 << 20)).is(400);
    let refused = w.wait_event("webhook.rejected", |event| event["delivery_id"] == "2");
    assert!(refused["error"].as_str().unwrap().contains("over 2 MiB"), "{refused}");
}
