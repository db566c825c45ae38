"""Install releases of Terraform and OpenTofu, each checked against its SHA-256.

Each lands in INTO/VERSION/, to suit `binary: INTO/{terraform_version}/terraform`. The first of each product is
also linked from INTO/bin/.
"""

import argparse
import hashlib
import io
import platform
import re
import sys
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

# The program's name, and where a release's files are.
PRODUCTS = {
    "terraform": ("terraform", "https://releases.hashicorp.com/terraform/{version}"),
    "opentofu": ("tofu", "https://github.com/opentofu/opentofu/releases/download/v{version}"),
}
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class InstallError(Exception):
    pass


class Release(NamedTuple):
    product: str
    version: str
    sha256: str | None


def release(text: str) -> Release:
    match = re.fullmatch(r"(terraform|opentofu)@(\d+\.\d+\.\d+(?:-\w+)?)(?:@([0-9a-f]{64}))?", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text}: expected terraform@X.Y.Z or opentofu@X.Y.Z, then @SHA256 if pinned")
    return Release(match[1], match[2], match[3])


def download(url: str) -> bytes:
    try:
        with urlopen(url, timeout=120) as response:
            return bytes(response.read())
    except (OSError, HTTPException, ValueError) as error:
        raise InstallError(f"cannot download {url.rpartition('/')[2]}: {error}") from None


def published_sum(url: str, archive: str) -> str:
    for line in download(url).decode(errors="replace").splitlines():
        if line.split()[1:] == [archive]:
            return line.split()[0]
    raise InstallError(f"the release lists no checksum for {archive}")


def install(wanted: Release, into: Path, mirror: str) -> None:
    program, home = PRODUCTS[wanted.product]
    folder = (
        f"{mirror.rstrip('/')}/{wanted.product}/{wanted.version}" if mirror else home.format(version=wanted.version)
    )
    stem = f"{program}_{wanted.version}"
    archive = f"{stem}_linux_{ARCHITECTURES.get(platform.machine(), platform.machine())}.zip"

    expected = wanted.sha256 or published_sum(f"{folder}/{stem}_SHA256SUMS", archive)
    data = download(f"{folder}/{archive}")
    if (actual := hashlib.sha256(data).hexdigest()) != expected:
        raise InstallError(f"{archive} has the checksum {actual}, not {expected}")

    path = into / wanted.version / program
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(io.BytesIO(data)) as contents:
        path.write_bytes(contents.read(program))
        for name in {"LICENSE", "LICENSE.txt"} & set(contents.namelist()):
            path.with_name(f"{program}.{name}").write_bytes(contents.read(name))
    path.chmod(0o755)
    if not (link := into / "bin" / program).exists():
        link.symlink_to(Path("..", wanted.version, program))
    print(f"installed {wanted.product}@{wanted.version}@{actual}")


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, required=True)
    parser.add_argument("--mirror", default="", help="a URL that holds each release's files under PRODUCT/VERSION/")
    parser.add_argument("releases", type=release, nargs="*", metavar="PRODUCT@VERSION[@SHA256]")
    arguments = parser.parse_args()
    (arguments.into / "bin").mkdir(parents=True, exist_ok=True)
    try:
        for wanted in arguments.releases:
            install(wanted, arguments.into, arguments.mirror)
    except InstallError as error:
        return f"error: {error}"
    return None


if __name__ == "__main__":
    sys.exit(main())
