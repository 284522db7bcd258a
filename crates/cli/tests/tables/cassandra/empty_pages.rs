//! ScyllaDB sends pages with no rows in the middle of a result, and Cassandra cannot be made to.
//! This relay answers every other request for a later page with such a page.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

const EXECUTE: u8 = 0x0a;
const RESULT: u8 = 0x08;
const HEADER_BYTES: usize = 9;

fn read_frame(from: &mut TcpStream) -> Option<Vec<u8>> {
    let mut frame = vec![0; HEADER_BYTES];
    from.read_exact(&mut frame).ok()?;
    frame.resize(HEADER_BYTES + u32::from_be_bytes(*frame.last_chunk()?) as usize, 0);
    from.read_exact(&mut frame[HEADER_BYTES..]).ok().map(|()| frame)
}

/// The paging state of an `EXECUTE`, with its length.
fn paging_state(frame: &[u8]) -> Option<&[u8]> {
    let mut rest = frame.get(HEADER_BYTES..).filter(|_| frame[4] == EXECUTE)?;
    let number = |rest: &mut &[u8], len| {
        rest.split_off(..len).unwrap().iter().fold(0, |n, &byte| n << 8 | usize::from(byte))
    };
    let id_and_consistency = number(&mut rest, 2) + 2;
    rest = &rest[id_and_consistency..];
    let flags = Some(number(&mut rest, 1)).filter(|flags| flags & 0x08 != 0)?;
    for _ in 0..if flags & 1 == 1 { number(&mut rest, 2) } else { 0 } {
        let len = number(&mut rest, 4);
        rest = &rest[len..];
    }
    let after_page_size = &rest[4..];
    Some(&after_page_size[..4 + number(&mut &*after_page_size, 4)])
}

/// Rows of the columns `id int` and `v int`: none, but more to come.
fn empty_page(request: &[u8], state: &[u8]) -> Vec<u8> {
    let [rows, one_table_and_more_pages, columns] = [2u32, 3, 2].map(u32::to_be_bytes);
    let specs = b"\0\x01k\0\x01t\0\x02id\0\x09\0\x01v\0\x09";
    let body = [&rows[..], &one_table_and_more_pages, &columns, state, specs, &[0; 4]].concat();
    [&[0x84, 0, request[2], request[3], RESULT][..], &(body.len() as u32).to_be_bytes(), &body].concat()
}

/// Its port, and how many empty pages it has sent.
pub fn relay(server_port: &str) -> (u16, Arc<AtomicUsize>) {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), format!("127.0.0.1:{server_port}"));
    let (port, sent) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counter = sent.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut to_server, counter) = (TcpStream::connect(&server).unwrap(), counter.clone());
            let (mut from_server, to_client) =
                (to_server.try_clone().unwrap(), Arc::new(Mutex::new(client.try_clone().unwrap())));
            let answer = move |frame: &[u8]| drop(to_client.lock().unwrap().write_all(frame));
            let pass_on = answer.clone();
            std::thread::spawn(move || {
                std::iter::from_fn(|| read_frame(&mut from_server)).for_each(|frame| pass_on(&frame))
            });
            std::thread::spawn(move || {
                let mut answered = Vec::new();
                while let Some(frame) = read_frame(&mut client) {
                    match paging_state(&frame).filter(|state| !answered.contains(&state.to_vec())) {
                        Some(state) => {
                            answered.push(state.to_vec());
                            counter.fetch_add(1, Ordering::SeqCst);
                            answer(&empty_page(&frame, state));
                        }
                        None => to_server.write_all(&frame).unwrap(),
                    }
                }
                let _ = to_server.shutdown(std::net::Shutdown::Both);
            });
        }
    });
    (port, sent)
}
