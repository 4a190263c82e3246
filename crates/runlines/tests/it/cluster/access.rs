use std::net::TcpStream;
use std::process::Command;

use runlines_testkit::Server;

use super::servers::{Process, Servers, Worker, free_ports, keyed_talks};
use crate::support::Project;
use crate::support::models::usual;
use crate::support::waiting::until;

const API_KEY: &str = "temporal-key-0001";
const CERTIFICATES: &str = "
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=authority -keyout ca.key -out ca.pem
    for name in server client; do
        $new -subj /CN=$name -keyout $name.key -out $name.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE
    done
    chmod 600 server.key && cp server.key server.pem postgres";

#[test]
#[ignore = "needs Temporal, PostgreSQL, Node.js and OpenSSL"]
fn tls_client_certificates_and_an_api_key_open_a_guarded_cluster() {
    let mut servers = Servers::start();
    let made =
        Command::new("sh").args(["-ec", CERTIFICATES]).current_dir(servers.path("")).output();
    crate::support::Ran::from(made.unwrap()).exits(0);
    servers.restart_postgres(&[
        "-l",
        "--ssl_cert_file=../server.pem",
        "--ssl_key_file=../server.key",
    ]);
    // The development server has neither TLS nor keys, so a gateway stands before it.
    let [port] = free_ports();
    let mut gateway = Command::new("node");
    gateway.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/grpc_gateway.js"));
    gateway.args([&port.to_string(), &servers.temporal_port.to_string(), API_KEY]);
    let _gateway = Process::of(gateway.current_dir(servers.path("")));
    until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());

    let file = |name| servers.path(name).display().to_string();
    let settings = [
        ("TEMPORAL_API_KEY", API_KEY.to_owned()),
        ("TEMPORAL_TLS_SERVER_CA_CERT_PATH", file("ca.pem")),
        ("TEMPORAL_TLS_CLIENT_CERT_PATH", file("client.pem")),
        ("TEMPORAL_TLS_CLIENT_KEY_PATH", file("client.key")),
        ("RUNLINES_DATABASE_URL", servers.database() + "?sslmode=verify-full"),
        ("SSL_CERT_FILE", file("ca.pem")),
    ];
    let admitted = || {
        let project = Project::with_suite(&keyed_talks(2));
        settings.iter().fold(project, |project, (name, value)| project.with_env(name, value))
    };
    let (models, flag) = (Server::start(usual), format!("--cluster 127.0.0.1:{port}"));
    let home = admitted().with_env("URL", models.url()).with_env("MODEL_KEY", "sk-worker-0001");
    let _worker = Worker::start(home, &flag);
    let client = admitted();
    let journal = client.run(&format!("run {flag}")).exits(0).run_dir().join("run.db");
    let journal = String::from_utf8_lossy(&std::fs::read(journal).unwrap()).into_owned();
    assert!(!journal.contains(API_KEY) && !journal.contains("sk-worker"));
    let encrypted = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
        WHERE application_name = 'runlines'";
    assert_eq!(servers.sql(encrypted).stdout, "t\n");

    let refusals = [
        ("TEMPORAL_API_KEY", "another-key-0002".to_owned(), "the key is wrong"),
        ("TEMPORAL_TLS_SERVER_CA_CERT_PATH", file("client.pem"), "certificate"),
        ("TEMPORAL_NAMESPACE", "nowhere".into(), "nowhere"),
        ("SSL_CERT_FILE", file("client.pem"), "cannot use PostgreSQL"),
        ("RUNLINES_DATABASE_URL", String::new(), "RUNLINES_DATABASE_URL is not set"),
    ];
    for (name, value, why) in refusals {
        let project = admitted().with_env(name, value);
        project.run(&format!("run {flag}")).exits(2).tells(why);
        assert_eq!(project.last_run(), None);
    }
}
