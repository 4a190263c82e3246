//! The HTTP client that a run shares.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use reqwest::{NoProxy, Proxy, Url, redirect};
use runlines_core::env::Env;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

const MOST_REDIRECTS: usize = 5;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
pub(crate) fn client(env: &Env, offers_http2: bool) -> reqwest::Client {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Arc::new(LazyVerifier { provider, platform: OnceLock::new() });
    let mut tls = ClientConfig::builder()
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = offers_http2.then(|| b"h2".to_vec()).into_iter().collect();
    tls.alpn_protocols.push(b"http/1.1".to_vec());
    // Headers contain keys, so a redirect is followed only within the origin.
    let redirects = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        if stays && attempt.previous().len() <= MOST_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let builder = reqwest::Client::builder()
        .user_agent(concat!("runlines/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .redirect(redirects)
        .no_proxy();
    let builder = proxies(env).flatten().fold(builder, reqwest::ClientBuilder::proxy);
    builder.build().expect("the TLS settings are fixed and read no file")
}

/// An error is the name of a variable that contains no URL.
pub(crate) fn proxies(env: &Env) -> impl Iterator<Item = Result<Proxy, &'static str>> {
    type Maker = fn(String) -> reqwest::Result<Proxy>;
    let get = move |name: &str| env.get(name).or_else(|| env.get(&name.to_lowercase()));
    let listed = get("NO_PROXY").unwrap_or_default();
    let direct = NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{listed}"));
    let makers: [(&str, Maker); 3] =
        [("HTTPS_PROXY", Proxy::https), ("HTTP_PROXY", Proxy::http), ("ALL_PROXY", Proxy::all)];
    makers.into_iter().filter_map(move |(name, make)| {
        Some(make(get(name)?.into()).map(|proxy| proxy.no_proxy(direct.clone())).map_err(|_| name))
    })
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The platform's verifier, made at the first handshake: reading the system's roots is slow.
#[derive(Debug)]
struct LazyVerifier {
    provider: Arc<CryptoProvider>,
    platform: OnceLock<Result<Verifier, rustls::Error>>,
}

impl LazyVerifier {
    fn platform(&self) -> Result<&Verifier, rustls::Error> {
        self.platform
            .get_or_init(|| Verifier::new(self.provider.clone()))
            .as_ref()
            .map_err(Clone::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.platform()?.verify_server_cert(certificate, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.platform()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.platform()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
