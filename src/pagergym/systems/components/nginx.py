"""nginx, and the certificate of the site that it serves."""

from __future__ import annotations

from pagergym.sandbox.archive import File
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.templates import Files
from pagergym.systems.tls import Authority

NGINX_CONF = "/etc/nginx/nginx.conf"
PROXY_HEADERS = "/etc/nginx/snippets/proxy-headers.conf"
ACCESS_LOG = "/var/log/nginx/access.log"
ERROR_LOG = "/var/log/nginx/error.log"


def files(site_conf: str, site: str) -> Files:
    """The service, with the text `site` at the path `site_conf` as its one site."""
    return {
        NGINX_CONF: settings("nginx.conf"),
        PROXY_HEADERS: settings("proxy-headers.conf"),
        site_conf: File(site, 0o644),
        "/etc/nginx/sites-enabled/default": File(link_to=site_conf),
        "/etc/logrotate.d/nginx": settings("nginx.logrotate"),
        **systemd.enabled("nginx", systemd.PACKAGED_UNITS),
    }


def tls_files(authority: Authority, folder: str) -> Files:
    """The site's certificate and key, its issuer's, and `issue-cert`, which renews it."""
    certificate = authority.server()
    renew = render("issue-cert", folder=folder, domain=authority.domain)
    return {
        "/etc/ssl/certs/ca-certificates.crt": File(authority.root),
        f"{folder}/issuer.pem": File(authority.issuer),
        f"{folder}/issuer.key": File(authority.key("issuer"), 0o600),
        f"{folder}/server.pem": File(certificate),
        f"{folder}/server.key": File(authority.key("server"), 0o600),
        f"{folder}/fullchain.pem": File(certificate + authority.issuer),
        "/usr/local/sbin/issue-cert": File(renew, 0o755),
    }
