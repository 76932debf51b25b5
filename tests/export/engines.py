"""Run the SQL tests on MySQL, Spark and Trino, one after another.

    python -m tests.export.engines [mysql] [spark] [trino] [options for pytest]

The servers and Java come from conda-forge, so `micromamba` must be on the path. They are
installed once in .engines/, listen on this machine only, and keep their data in a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.harness import ROOT, free_port, wait_until
from tests.export.sql.databases import connect_mysql, connect_trino

START_SECONDS = 300


def install(package):
    """The folder in which a package of conda-forge is installed."""
    prefix = ROOT / ".engines" / package.partition("=")[0]
    if not prefix.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", prefix, package], check=True)
    return prefix


@contextmanager
def serving(command, folder, connect):
    """Run a server while the block lasts. It is ready once it can fill and read a table."""
    log = folder / "log"

    def is_ready():
        if server.poll() is not None:
            sys.exit(f"The server did not start:\n{log.read_text()}")
        with suppress(Exception), closing(connect()) as database:
            database.load("ready", {"one": [1]}, {"one": "integer"})
            return database.query("SELECT one FROM ready")

    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server,
    ):
        try:
            wait_until(is_ready, START_SECONDS)
            yield
        finally:
            server.kill()


@contextmanager
def mysql(folder):
    socket = str(folder / "socket")
    command = [install("mysql-server") / "bin/mysqld", "--no-defaults", f"--datadir={folder}/data"]
    command += ["--user=root"] * (os.geteuid() == 0)
    subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
    command += ["--skip-networking", "--mysqlx=OFF", f"--socket={socket}"]
    with serving(command, folder, lambda: connect_mysql(socket)):
        yield {"TEST_MYSQL_SOCKET": socket}


@contextmanager
def spark(_folder):
    yield {"JAVA_HOME": str(install("openjdk=17") / "lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"}


@contextmanager
def trino(folder):
    prefix, port = install("trino-server"), free_port()
    home = prefix / "opt/trino-server"
    # Loading only the connector that keeps tables in memory saves most of the start-up time.
    (folder / "plugin").mkdir()
    (folder / "plugin/memory").symlink_to(home / "plugin/memory")
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\n")
    (folder / "etc/config.properties").write_text(
        "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
        f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\n"
    )
    command = [prefix / "bin/java", "-Xmx2G", "-Djdk.attach.allowAttachSelf=true"]
    command += ["-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*"]
    with serving([*command, "io.trino.server.TrinoServer"], folder, lambda: connect_trino(port)):
        yield {"TEST_TRINO_PORT": str(port)}


ENGINES = {engine.__name__: engine for engine in (mysql, spark, trino)}


def passes(name, options):
    with tempfile.TemporaryDirectory() as folder, ENGINES[name](Path(folder)) as variables:
        environment = os.environ | variables | {"TEST_DATABASES": name}
        command = [sys.executable, "-m", "pytest", "tests/export/sql", *options]
        return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode == 0


def main(arguments):
    names = [argument for argument in arguments if argument in ENGINES] or ENGINES
    options = [argument for argument in arguments if argument not in ENGINES]
    if failed := [name for name in names if not passes(name, options)]:
        sys.exit(f"Failed on {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
