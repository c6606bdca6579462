"""Keeps an SQLite file off network file systems. Its write-ahead log needs shared memory."""

import os
import sys
from pathlib import Path

from facewire.errors import FacewireError, Reason

_MOUNTS = Path("/proc/self/mountinfo")
# Not 9p or virtiofs, through which a sandbox or a virtual machine sees its host's own disk.
_NETWORK = {
    *("nfs", "nfs4", "cifs", "smb3", "ceph", "afs", "lustre", "gpfs", "beegfs", "gfs2", "ocfs2"),
    *(f"fuse.{name}" for name in ("sshfs", "glusterfs", "ceph-fuse", "juicefs", "seaweedfs")),
    *(f"fuse.{name}" for name in ("rclone", "s3fs", "gcsfuse", "geesefs")),
}


def check_local(file: Path) -> None:
    """`file` need not exist yet. Only Linux lists its mounts in this way."""
    if sys.platform != "linux":
        return
    try:
        mounts = _MOUNTS.read_text(errors="replace").splitlines()
        real = Path(os.path.realpath(file))
        device = next(place for place in (real, *real.parents) if place.exists()).stat().st_dev
    except OSError:  # Opening the file will say what is wrong with it, if anything.
        return
    for mount in mounts:
        kind = mount.partition(" - ")[2].split()[0]
        if kind in _NETWORK and mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            raise FacewireError(
                Reason.STORE_FAILED,
                f"The store {file} is on a network file system ({kind}), where SQLite can lose data. With "
                "--store or FACEWIRE_STORE, name a file on a local disk or a block volume, or PostgreSQL.",
            )
