"""One driver for each kind of OpenStack resource that a cluster owns."""
