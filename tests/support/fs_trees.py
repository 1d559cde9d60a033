"""Filesystems in trees, as `drilltop capture` writes them."""

from dataclasses import dataclass

from trees import GIB

BLOCK = 4096


def escaped(text):
    return "".join(f"\\{ord(each):03o}" if each in " \t\n\\" else each for each in text)


@dataclass
class Mount:
    """`parent` is the place in the list of the one that it is mounted on."""

    point: str
    device: str = "8:1"
    type: str = "ext4"
    top: str = "/"
    options: str = "rw"
    parent: int = 0

    def line(self, place):
        return (f"{place + 20} {self.parent + 20 if place else 1} {self.device} "
                f"{escaped(self.top)} {escaped(self.point)} {self.options} shared:1 "
                f"- {self.type} /dev/sda1 rw\n")


def mountinfo(*mounts, pid="self"):
    return {f"proc/{pid}/fs/mountinfo": "".join(each.line(n) for n, each in enumerate(mounts))}


def space(size=100 * GIB, used=0, reserved=0, inodes=1000, inodes_used=10, disk="-"):
    free = (size - used) // BLOCK
    return (f"{disk} ok {BLOCK} {size // BLOCK} {free} {max(free - reserved // BLOCK, 0)} "
            f"{inodes} {inodes - inodes_used}")


def answers(by_device, unsearched=0):
    return {"proc/self/fs/statfs": "".join(f"{dev} {said}\n" for dev, said in by_device.items()),
            "proc/self/fs/unsearched": f"{unsearched}\n"}


def filesystem(**figures):
    """A machine with nothing but /."""
    return mountinfo(Mount("/")) | answers({"8:1": space(**figures)})


def open_file(pid, fd, path, size, inode=12, device="8:1", deleted=False, writable=True):
    return {f"proc/{pid}/fd_links/{fd}": path + " (deleted)" * deleted,
            f"proc/{pid}/fs/fd/{fd}": f"{device} {inode} 0 {size} {deleted:d} {writable:d}\n"}
