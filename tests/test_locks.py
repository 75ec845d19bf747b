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
