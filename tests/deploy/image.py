"""Replays the Dockerfile without a container engine: a folder stands in for the root file system.

A stage starts empty but for Python, and every absolute path in an instruction is moved under that folder.
"""

import json
import os
import re
import shlex
import shutil
import string
import subprocess
from pathlib import Path

from tests.deploy.common import PROJECT, call
from tests.support.toolchain import prefix, program

PYTHON, TINI = "3.11.17", "0.19.0"
_ABSOLUTE = re.compile(r"(?<![\w/.}])/(?=[a-z])")
_FOR_PIP = re.compile(r"PIP_\w+|SSL_CERT_\w+|REQUESTS_CA_BUNDLE|\w+_proxy|HOME", re.IGNORECASE)


def instructions():
    text = re.sub(r"(?m)^\s*#.*\n", "", (PROJECT / "Dockerfile").read_text()).replace("\\\n", "")
    return [tuple(line.split(maxsplit=1)) for line in text.splitlines() if line.strip()]


def last(keyword):
    return [text for word, text in instructions() if word == keyword][-1]


class Image:
    def __init__(self, folder, **build_args):
        self.folder, self.root, self.build_args = folder, folder / "root", build_args
        self.stage, self.volumes = None, []
        # A Python of its own, since the one that runs the tests may be in a home that the image's user cannot enter.
        self.base = shutil.copytree(prefix("python", PYTHON), folder / "base", symlinks=True) / "bin"
        call(self.base / "python", "-m", "ensurepip")
        self.context = self._context()
        self.args = {}
        for word, text in instructions():
            getattr(self, f"_{word.lower()}")(_ABSOLUTE.sub(f"{self.root}/", text))
        self._seal()

    def start(self, *args, env, **options):
        return subprocess.Popen([*self.entrypoint, *(args or self.cmd)], **self._process(env), **options)

    def execute(self, *command, env=None, expect=0):
        return call(*command, expect=expect, **self._process(env or {}))

    def _process(self, env):
        identity = {"user": self.uid, "group": self.gid, "extra_groups": []} if os.geteuid() == 0 else {}
        return {"env": self.env | env, "cwd": self.workdir, **identity}

    def _context(self):
        """What .dockerignore lets through."""
        rules = [line for line in (PROJECT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
        assert rules[0] == "*"
        ignore = shutil.ignore_patterns(*(rule.removeprefix("**/") for rule in rules if rule.startswith("**/")))
        for name in (rule[1:] for rule in rules if rule.startswith("!")):
            _copy_path(PROJECT / name, self.folder / "context" / name, ignore)
        return self.folder / "context"

    def _seal(self):
        """Leave only the volumes writable."""
        call("chmod", "-R", "a-w", self.root)
        for volume in self.volumes:
            volume.chmod(volume.stat().st_mode | (0o1777 if volume.name == "tmp" else 0o200))

    def _from(self, text):
        if self.stage:
            self.root.rename(self.folder / self.stage)
        self.stage = text.partition(" AS ")[2]
        (self.root / "tmp").mkdir(parents=True)
        self.workdir, self.args, self.env = self.root, {}, {"PATH": f"{self.base}:/usr/bin:/bin"}

    def _arg(self, text):
        name, _, default = shlex.split(text)[0].partition("=")
        self.args[name] = self.build_args.get(name, default)

    def _env(self, text):
        self.env |= dict(pair.split("=", 1) for pair in shlex.split(string.Template(text).substitute(self.env)))

    def _workdir(self, text):
        self.workdir = Path(text)
        self.workdir.mkdir(parents=True, exist_ok=True)

    def _copy(self, text):
        *sources, destination = text.split()
        if sources[0].startswith("--from="):
            stage = self.folder / sources.pop(0).removeprefix("--from=")
            sources = [stage / Path(source).relative_to(self.root) for source in sources]
        for source in (self.context / source for source in sources):
            into_folder = destination.endswith("/") and source.is_file()
            _copy_path(source, self.workdir / destination / (source.name if into_folder else ""))

    def _run(self, text):
        if text.startswith("apt-get"):
            # This step would change the machine that runs the tests, so only the init that it installs is supplied.
            if "tini" in text.split():
                shutil.copy(program("tini", TINI), self.base)
            return
        if os.geteuid() != 0:
            text = re.sub(r" -[og] \d+", "", text)  # only root can give a folder away
        inherited = {name: value for name, value in os.environ.items() if _FOR_PIP.fullmatch(name)}
        call("sh", "-c", text, cwd=self.workdir, env=inherited | self.args | self.env, umask=0o022)

    def _user(self, text):
        self.uid, self.gid = map(int, text.split(":"))

    def _volume(self, text):
        self.volumes += map(Path, json.loads(text))

    def _expose(self, text):
        self.port = int(text)

    def _healthcheck(self, text):
        self.healthcheck = json.loads(text.partition(" CMD ")[2])

    def _entrypoint(self, text):
        self.entrypoint = json.loads(text)

    def _cmd(self, text):
        self.cmd = json.loads(text)


def _copy_path(source, destination, ignore=None):
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, ignore=ignore, dirs_exist_ok=True)
    else:
        shutil.copy(source, destination)
