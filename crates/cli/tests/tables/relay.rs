use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// A port that leads to the server, and cuts the connection that carries the byte which uses up `budget`.
pub fn relay(server_port: &str, budget: Arc<AtomicI64>) -> u16 {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), format!("127.0.0.1:{server_port}"));
    let port = listener.local_addr().unwrap().port();
    let pump = move |mut from: TcpStream, mut to: TcpStream, budget: Arc<AtomicI64>| {
        let mut buffer = [0; 4096];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            if (1..=len as i64).contains(&budget.fetch_sub(len as i64, Ordering::SeqCst))
                || to.write_all(&buffer[..len]).is_err()
            {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (from, to, budget) = (from.try_clone().unwrap(), to.try_clone().unwrap(), budget.clone());
                to.set_nodelay(true).unwrap();
                std::thread::spawn(move || pump(from, to, budget));
            }
        }
    });
    port
}
