"""For tests, demos and measurements: a server of one's own, pictures to send to it, and a plugin check."""

from facewire.testing.cameras import camera
from facewire.testing.pictures import portraits, sample_crops, sample_picture
from facewire.testing.plugins import check_plugin
from facewire.testing.servers import Server, server

__all__ = ["Server", "camera", "check_plugin", "portraits", "sample_crops", "sample_picture", "server"]
