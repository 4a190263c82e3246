use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use crate::answer::Content;
use crate::render::render;
use crate::{Answer, Seen};

const LISTEN_BACKLOG: u32 = 4096;

type Body = UnsyncBoxBody<Bytes, Infallible>;

/// Runs on a thread of its own, and stops when dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
    count: AtomicUsize,
    log: Option<Mutex<Vec<Seen>>>,
}

impl Server {
    /// The script sees one request at a time, so it must not block: use [`Answer::after`].
    pub fn start(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let log = Some(Mutex::default());
        let shared = Shared { script: Box::new(script), count: AtomicUsize::new(0), log };
        Self::listen(0, shared).expect("a free port on loopback")
    }

    /// For long runs: [`Server::requests`] stays empty. Port 0 takes a free one.
    pub fn start_unlogged(
        port: u16,
        script: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::listen(
            port,
            Shared { script: Box::new(script), count: AtomicUsize::new(0), log: None },
        )
    }

    fn listen(port: u16, shared: Shared) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(port != 0)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        let address = socket.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            socket.listen(LISTEN_BACKLOG)?
        };
        let shared = Arc::new(shared);
        runtime.spawn(accept(listener, shared.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || drop(runtime.block_on(stopped)));
        Ok(Self { address, shared, running: Some((stop, thread)) })
    }

    /// The base URL, which ends in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Every request so far, in the order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        let log = self.shared.log.as_ref();
        log.map(|log| log.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors: wait for connections to close.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let shared = shared.clone();
        let service = service_fn(move |request| respond(shared.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

/// An error closes the connection.
async fn respond(shared: Arc<Shared>, request: Request<Incoming>) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let mut seen = Seen::new(&head, &body.collect().await.map_err(io::Error::other)?.to_bytes());
    seen.index = shared.count.fetch_add(1, Ordering::Relaxed);
    if let Some(log) = &shared.log {
        log.lock().unwrap_or_else(PoisonError::into_inner).push(seen.clone());
    }
    let answer = (shared.script)(&seen);
    if !answer.delay.is_zero() {
        tokio::time::sleep(answer.delay).await;
    }
    let (status, content_type, body) = match answer.content {
        Content::Dropped => return Err(io::ErrorKind::ConnectionAborted.into()),
        Content::Hang => std::future::pending().await,
        Content::Raw { status, content_type, body } => (status, content_type, body),
        Content::Said(said) => {
            let (content_type, body) = render(&said, &seen);
            (200, content_type.to_owned(), body)
        }
    };
    let response = Response::builder().status(status).header("content-type", content_type);
    let response = answer.headers.iter().fold(response, |r, (name, value)| r.header(name, value));
    response.body(paced(body, answer.trickle)).map_err(io::Error::other)
}

fn paced(body: Vec<u8>, pause: Option<Duration>) -> Body {
    let Some(pause) = pause else { return Full::from(body).boxed_unsync() };
    let frames = stream::iter(body).then(move |byte| async move {
        tokio::time::sleep(pause).await;
        Ok(Frame::data(Bytes::from(vec![byte])))
    });
    StreamBody::new(frames).boxed_unsync()
}
