"""A Cinder backend without disks. Like `serve`, this runs in the lab's own environment."""

import switches
from cinder.volume import driver


class NoDisks(driver.BaseVD):
    """Cinder's own fake driver imports its unit tests, which switch to eventlet, and needs root."""

    def create_volume(self, volume):
        switches.obey("volume-create", volume.display_name or "")

    def clone_image(self, context, volume, *_):
        return self.create_volume(volume), True

    def delete_volume(self, volume):
        switches.obey("volume-delete", volume.display_name or "")

    def initialize_connection(self, volume, connector):
        return {"driver_volume_type": "fake", "data": {}}

    def get_volume_stats(self, refresh=False):
        names = {"volume_backend_name": "lab", "vendor_name": "lab", "storage_protocol": "fake"}
        room = {"total_capacity_gb": 100_000, "free_capacity_gb": 100_000, "reserved_percentage": 0}
        return names | room | {"driver_version": "1"}

    def _nothing(self, *_, **__):
        pass

    check_for_setup_error = create_export = ensure_export = remove_export = terminate_connection = _nothing
    create_snapshot = delete_snapshot = _nothing
