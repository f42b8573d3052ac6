"""The faults: which there are, which to try, and the proxies that inject and record them."""
