"""Reading kubeconfig files. No message here quotes a value that could be a credential."""

from __future__ import annotations

import base64
import dataclasses
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote

import msgspec
from yarl import URL

from tenure.kube.auth.access import Access, Material, Plugin
from tenure.kube.errors import TenureError
from tenure.kube.files.yaml_reader import read_documents
from tenure.kube.model.patches import without_nones

T = TypeVar("T")

_PLUGIN_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_PROXY_SCHEMES = ("http", "https", "socks5")
_FROM_A_SECRET = Path("from a Secret")
_LOCAL_FIELDS = {
    "cluster": ("certificate-authority",),
    "user": ("client-certificate", "client-key", "tokenFile", "exec", "auth-provider"),
}
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Named(msgspec.Struct):
    name: str
    cluster: Any = {}
    user: Any = {}
    context: Any = {}
    extension: Any = None
    value: str = ""


class _File(msgspec.Struct, rename="kebab"):
    kind: str = "Config"
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


class _Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Cluster(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[_Named] = []


class _Exec(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[_Named] = []
    interactive_mode: str = "IfAvailable"
    install_hint: str = ""
    provide_cluster_info: bool = False


class _AuthProvider(msgspec.Struct):
    name: str = ""
    config: dict[str, str] = {}


class _User(msgspec.Struct, rename="kebab"):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    exec: _Exec | None = None
    auth_provider: _AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


@dataclasses.dataclass(frozen=True, repr=False)
class _Entry:
    """A named cluster, user or context, with the file that its relative paths start from."""

    file: Path
    label: str
    body: Any

    def fault(self, message: str) -> TenureError:
        return TenureError(f"kubeconfig {self.file}: {self.label}{message}")

    def read(self, shape: type[T]) -> T:
        try:
            return msgspec.convert(self.body, shape)
        except msgspec.ValidationError as error:
            raise self.fault(str(error).replace("`$.", "`")) from None

    def path(self, path: str) -> Path:
        return self.file.absolute().parent / path

    def material(self, field: str, path: str, data: str) -> Material:
        if not data:
            return self.path(path) if path else None
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise self.fault(f"{field}-data is not base64") from None

    def url(self, field: str, text: str, schemes: Sequence[str] = ("http", "https")) -> URL:
        try:
            url = URL(text)
        except ValueError:
            url = URL()
        if url.scheme not in schemes or not url.host or " " in url.host:
            raise self.fault(f"{field} must be an {' or '.join(f'{each}://' for each in schemes)} URL")
        return url


def load_kubeconfig(files: Sequence[Path], context: str | None = None) -> Access:
    """The access that a context describes. The first file to set a value or a named entry wins."""
    return _access([(file, _read(file)) for file in files], context)


def parse_kubeconfig(text: str) -> Access:
    """For a kubeconfig that somebody else has written, who must not use this process's files or programs."""
    config = _parse(io.BytesIO(text.encode()), _FROM_A_SECRET)
    for section, fields in _LOCAL_FIELDS.items():
        for item in getattr(config, section + "s"):
            body = getattr(item, section)
            if named := [field for field in fields if isinstance(body, dict) and body.get(field)]:
                raise _Entry(_FROM_A_SECRET, f'{section} "{item.name}": ', body).fault(
                    f"{named[0]} is refused, since it names a program or a local file; "
                    "put a token, or certificates as -data fields, into the kubeconfig"
                )
    return _access([(_FROM_A_SECRET, config)], None)


def _access(configs: Sequence[tuple[Path, _File]], context: str | None) -> Access:
    entries: dict[tuple[str, str], _Entry] = {}
    for file, config in configs:
        context = context or config.current_context
        for section in ("cluster", "user", "context"):
            names = set()
            for item in getattr(config, section + "s"):
                entry = _Entry(file, f'{section} "{item.name}": ', getattr(item, section))
                if item.name in names:
                    raise entry.fault("is defined twice")
                names.add(item.name)
                entries.setdefault((section, item.name), entry)
    origin = "kubeconfig " + ", ".join(str(file) for file, _ in configs)
    if not entries:
        raise TenureError(f"{origin} is empty: it has no cluster, user or context")

    def find(section: str, name: str | None) -> _Entry:
        if entry := entries.get((section, name or "")):
            return entry
        known = ", ".join(sorted(other for kind, other in entries if kind == section)) or "none"
        unnamed = "no current-context is set" if section == "context" else f'"{context}" names no {section}'
        fault = f"there is no {section} {json.dumps(name, ensure_ascii=False)}" if name else unnamed
        raise TenureError(f"{origin}: {fault}; its {section}s are: {known}")

    chosen = find("context", context).read(_Context)
    cluster = find("cluster", chosen.cluster)
    access = _with_cluster(cluster, f'{origin} (context "{context}")', chosen.namespace or "default")
    return _with_user(access, find("user", chosen.user), cluster) if chosen.user else access


def _read(file: Path) -> _File:
    try:
        with file.open("rb") as stream:
            return _parse(stream, file)
    except OSError as error:
        raise TenureError(f"cannot read kubeconfig {file}: {error.strerror}") from error


def _parse(stream: IO[bytes], file: Path) -> _File:
    documents = read_documents(stream, f"kubeconfig {file}")
    if len(documents) > 1:
        raise TenureError(
            f"kubeconfig {file}:{documents[1].line}: a second document starts here; "
            "keep each in a file of its own and list the files in KUBECONFIG"
        )
    # kubectl itself writes `users: null` and `env: null`.
    whole = _Entry(file, "", without_nones(documents[0].value) if documents else {})
    if not isinstance(whole.body, dict) or whole.body.get("kind", "Config") != "Config":
        raise whole.fault("this is not a kubeconfig, which has `kind: Config`, clusters, users and contexts")
    return whole.read(_File)


def _with_cluster(entry: _Entry, origin: str, namespace: str) -> Access:
    cluster = entry.read(_Cluster)
    address = cluster.server.strip()
    server = entry.url("server", address if "://" in address else f"https://{address}")
    if server.user or server.password or server.query_string:
        raise entry.fault("server must hold no login or query; put credentials under users")
    authority = entry.material(
        "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
    )
    if authority and cluster.insecure_skip_tls_verify:
        raise entry.fault("set either a certificate authority or insecure-skip-tls-verify, not both")
    return Access(
        origin=origin,
        server=str(server.with_fragment(None)).rstrip("/"),
        namespace=namespace,
        authority=authority,
        insecure=cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name,
        proxy=str(entry.url("proxy-url", cluster.proxy_url, _PROXY_SCHEMES)) if cluster.proxy_url else "",
        compression=not cluster.disable_compression,
    )


def _with_user(access: Access, entry: _Entry, cluster: _Entry) -> Access:
    user = entry.read(_User)
    if provider := user.auth_provider:
        # kubectl renews the token and stores it here, so the last one is usually still good.
        if provider.name != "oidc" or not provider.config.get("id-token"):
            raise entry.fault(
                "of auth-provider, only oidc with a stored id-token is supported; "
                "use your provider's exec plugin, such as kubelogin"
            )
        user = msgspec.structs.replace(user, token=user.token or provider.config["id-token"])
    certificate = entry.material("client-certificate", user.client_certificate, user.client_certificate_data)
    key = entry.material("client-key", user.client_key, user.client_key_data)
    if bool(certificate) != bool(key):
        raise entry.fault("client-certificate and client-key must be set together")
    basic = (user.username, user.password) if user.username or user.password else None
    if basic and (user.token or user.token_file):
        raise entry.fault("set either a token or a username and password, not both")
    # As with kubectl, a plugin runs only when the user has no other credential.
    has_credential = certificate or basic or user.token or user.token_file
    return dataclasses.replace(
        access,
        certificate=certificate,
        key=key,
        token=user.token.strip(),
        token_file=entry.path(user.token_file) if user.token_file else None,
        basic=basic,
        plugin=_plugin(user.exec, entry, cluster) if user.exec and not has_credential else None,
        impersonation=tuple(_impersonation(user, entry)),
    )


def _plugin(config: _Exec, entry: _Entry, cluster: _Entry) -> Plugin:
    if config.api_version not in _PLUGIN_VERSIONS:
        raise entry.fault(f"exec.apiVersion must be {' or '.join(_PLUGIN_VERSIONS)}")
    if config.interactive_mode not in ("Never", "IfAvailable", "Always"):
        raise entry.fault("exec.interactiveMode must be Never, IfAvailable or Always")
    extensions = {item.name: item.extension for item in cluster.read(_Cluster).extensions}
    return Plugin(
        api_version=config.api_version,
        # A bare name is looked up on PATH.
        command=str(entry.path(config.command)) if "/" in config.command else config.command,
        args=tuple(config.args),
        env={variable.name: variable.value for variable in config.env},
        interactive_mode=config.interactive_mode,
        install_hint=config.install_hint,
        wants_cluster=config.provide_cluster_info,
        cluster_config=extensions.get(_PLUGIN_EXTENSION),
    )


def _impersonation(user: _User, entry: _Entry) -> Iterator[tuple[str, str]]:
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise entry.fault('as-uid, as-groups and as-user-extra need a user name under "as"')
        return
    yield "Impersonate-User", user.as_user
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    for group in user.as_groups:
        yield "Impersonate-Group", group
    for name, values in user.as_user_extra.items():
        for value in values:
            yield f"Impersonate-Extra-{quote(name, safe='')}", value
