"""Certificates as the openssl command makes them, in real handshakes."""

import ssl
import subprocess
from contextlib import suppress

import pytest

from roomprint_shared.tls import tls_context


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("certificates")
    leaf = "-addext subjectAltName=DNS:roomprint.lan -addext basicConstraints=CA:FALSE"
    for name, signer in {
        "root": None,
        "other": None,
        "intermediate": "root",
        "server": "intermediate",
    }.items():
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        command += f" -subj /CN={name} -out {name}.pem -keyout {name}.key"
        command += f" -CA {signer}.pem -CAkey {signer}.key" * bool(signer) + f" {leaf}" * (name == "server")
        subprocess.run(command.split(), cwd=made, check=True, capture_output=True)
    (made / "chain.pem").write_text(
        (made / "server.pem").read_text() + (made / "intermediate.pem").read_text()
    )
    return made


@pytest.fixture(autouse=True)
def _as_strict_as_python_3_13(monkeypatch):
    usual = ssl.create_default_context

    def strict(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def shake_hands(folder, context, host="roomprint.lan"):
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder / "chain.pem", folder / "server.key")
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = context.wrap_bio(down, up, server_hostname=host)
    for side in (client, serving.wrap_bio(up, down, server_side=True)):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert()["subjectAltName"]


@pytest.mark.parametrize("ca", ["root.pem", "intermediate.pem"])
def test_a_named_ca_is_trusted_though_python_s_default_refuses_it(folder, ca):
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(folder, ssl.create_default_context(cafile=folder / ca))
    assert shake_hands(folder, tls_context(folder / ca)) == (("DNS", "roomprint.lan"),)


@pytest.mark.parametrize(("ca", "host"), [("other.pem", "roomprint.lan"), ("root.pem", "elsewhere.lan")])
def test_another_ca_or_another_host_is_refused(folder, ca, host):
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(folder, tls_context(folder / ca), host)
