"""Boot Debian under QEMU, and follow docs/operations.md in it. Needs root, debootstrap, QEMU, git, npm and uv."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.boot.guest import SCENARIOS
from bench.boot.image import Image

_BOOT_SECONDS = 3600
_KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.condition_needs_update=no"


def boot(image: Image, scenario: str, *, kvm: bool) -> bool:
    """Run one scenario on a fresh copy of the disk, and print its rows as they come."""
    console = image.folder / f"{scenario}.log"
    argv = ["timeout", "--foreground", str(_BOOT_SECONDS), "qemu-system-x86_64"]
    argv += ["-accel", "kvm" if kvm else "tcg", "-cpu", "Nehalem", "-m", "2G"]
    argv += ["-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"]
    argv += ["-drive", f"file={image.disk},format=raw,if=virtio,snapshot=on"]
    argv += ["-kernel", str(image.root / "vmlinuz"), "-initrd", str(image.root / "initrd.img")]
    argv += ["-append", f"{_KERNEL_OPTIONS} systemd.setenv=SCENARIO={scenario}"]
    argv += ["-serial", f"file:{console}", "-serial", "stdio"]
    passed = False
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as machine:
        for line in machine.stdout:
            print(line.strip(), flush=True)
            passed = passed or line.strip() == json.dumps({"scenario": scenario, "passed": True})
    if not passed:
        print(f"The scenario `{scenario}` failed; the machine's console is in {console}.", file=sys.stderr)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.boot", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the image; a second run reuses what the first downloaded")
    parser.add_argument("--only", choices=SCENARIOS)
    parser.add_argument("--suite", default="trixie", help="the Debian release")
    parser.add_argument("--mirror", help="default: debootstrap's own")
    parser.add_argument("--uv", type=Path, default=shutil.which("uv"), help="default: the one on PATH")
    parser.add_argument("--python", type=Path, default=Path(sys.base_prefix), help="a relocatable Python 3.15's folder")
    parser.add_argument("--kvm", action="store_true", help="much faster than emulation, where it works")
    args = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("debootstrap needs root")
    if args.uv is None:
        parser.error("uv is not on PATH; name it with --uv")
    image = Image(args.folder.absolute(), uv=args.uv, python=args.python.resolve())
    image.build(args.suite, args.mirror)
    with ThreadPoolExecutor() as machines:
        results = list(machines.map(partial(boot, image, kvm=args.kvm), [args.only] if args.only else SCENARIOS))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
