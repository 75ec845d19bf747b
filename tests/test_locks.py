import os
import threading
import time

import pytest

from asc_keras import InputError, locks


def test_two_jobs_cannot_share_a_folder(tmp_path):
    with locks.folder_lock(tmp_path), pytest.raises(InputError, match="in use"), locks.folder_lock(tmp_path):
        pass
    with locks.folder_lock(tmp_path):
        assert (tmp_path / locks.LOCK_NAME).exists()
    assert not list(tmp_path.iterdir())


def test_another_machines_lock_holds_while_it_is_touched_and_then_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 5)
    marker = tmp_path / locks.LOCK_NAME
    marker.write_text("another machine")
    threading.Timer(0.5, marker.touch).start()
    with pytest.raises(InputError, match="in use"), locks.folder_lock(tmp_path):
        pass
    assert marker.read_text() == "another machine"
    os.utime(marker, (time.time() - 60,) * 2)
    with locks.folder_lock(tmp_path):
        assert marker.read_text() != "another machine"


@pytest.mark.parametrize("other", ["os.getuid", "tempfile.gettempdir"])
def test_another_user_or_temporary_folder_on_this_machine_is_kept_out(tmp_path, monkeypatch, other):
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 0.3)
    with locks.folder_lock(tmp_path / "run"):
        monkeypatch.setattr(other, lambda: 12345 if other == "os.getuid" else tmp_path)
        with pytest.raises(InputError, match="in use"), locks.folder_lock(tmp_path / "run"):
            pass
    with locks.folder_lock(tmp_path / "run"):
        assert (tmp_path / "run" / locks.LOCK_NAME).exists()


def test_a_linked_lock_file_is_not_written_through(tmp_path):
    (tmp_path / "mine").write_text("mine")
    os.utime(tmp_path / "mine", (0, 0))
    (tmp_path / locks.LOCK_NAME).symlink_to(tmp_path / "mine")
    with locks.folder_lock(tmp_path):
        assert (tmp_path / "mine").read_text() == "mine"
