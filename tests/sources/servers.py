"""Loopback servers that stand in for GEO and KEGG."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

# Written out apart from the product's own address builder, so that a slip in it is a 404 here.
_ROUTES = [
    (
        r"/ftp/geo/series/(GSE\d*)nnn/(\1\d{1,3})/matrix/(\2(-GPL\d+)?_series_matrix\.txt\.gz)",
        r"\3",
    ),
    (r"/ftp/geo/series/(GSE\d*)nnn/(\1\d{1,3})/soft/(\2_family\.soft\.gz)", r"\3"),
    (r"/ftp/geo/datasets/(GDS\d*)nnn/(\1\d{1,3})/soft/(\2\.soft\.gz)", r"\3"),
    (r"/ftp/geo/platforms/(GPL\d*)nnn/(\1\d{1,3})/annot/(\2\.annot\.gz)", r"\3"),
    (r"/www/geo/query/acc\.cgi\?targ=self&acc=(GPL\d+)&form=text&view=full", r"\1.txt.gz"),
    (r"/www/geo/download/\?type=rnaseq_counts&acc=(GSE\d+)&format=file&file=(\1_[\w.]+)", r"\2"),
    (r"/www/geo/download/\?type=rnaseq_counts&format=file&file=(Human[\w.]+)", r"\1"),
    (r"/kegg/link/([a-z]+)/(\1\d{5})", r"\2.txt"),
    (r"/ftp/gene/DATA/GENE_INFO/[\w-]+/(\w+\.gene_info\.gz)", r"\1"),
    (r"/kegg/link/([a-z]+)/pathway", r"\1_pathway_genes.txt"),
    (r"/kegg/list/pathway/([a-z]+)", r"\1_pathways.txt"),
    (r"/kegg/conv/ncbi-geneid/([a-z]+)", r"\1_ncbi-geneid.txt"),
    (r"/mirror/([\w.-]+)", r"\1"),
]


def reply(handler, body=b"", status=200, **headers):
    handler.send_response(status)
    for name, value in ({"Content_Length": len(body)} | headers).items():
        handler.send_header(name.replace("_", "-"), str(value))
    handler.end_headers()
    handler.wfile.write(body)


@contextmanager
def serve(answer, port=0):
    """Call `answer(handler)` for each request. Yields `url`, and the paths in `requests`."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()


def bases(url):
    """The environment that sends requests for GEO and KEGG to `url`."""
    return {
        "MGLASSO_GEO_FTP": f"{url}/ftp/geo",
        "MGLASSO_GEO_WWW": f"{url}/www/geo",
        "MGLASSO_KEGG": f"{url}/kegg",
    }


@contextmanager
def serve_upstream(folder):
    """Serve a flat folder in NCBI's and KEGG's layout, and under /mirror.

    Also yields `env`, and a list `forbidden`: a path that holds any of its words gets a 403.
    """

    def answer(handler):
        if any(word in handler.path for word in server.forbidden):
            return reply(handler, status=403)
        if index := re.fullmatch(r"/ftp/geo/series/GSE\d*nnn/(GSE\d+)/matrix/", handler.path):
            names = [path.name for path in folder.glob(f"{index[1]}[-_]*matrix.txt.gz")]
            page = "".join(f'<a href="{name}">{name}</a>\n' for name in names)
            return reply(handler, f"<html>{page}</html>".encode(), 200 if names else 404)
        for route, name in _ROUTES:
            match = re.fullmatch(route, handler.path)
            if match and (path := folder / match.expand(name)).is_file():
                return reply(handler, path.read_bytes())
        # KEGG answers an unknown pathway with an empty success.
        return reply(handler, b"\n", 200 if handler.path.startswith("/kegg/link") else 404)

    with serve(answer) as server:
        server.env, server.forbidden = bases(server.url), []
        yield server
