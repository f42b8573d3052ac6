"""The bundled controllers. Each subpackage but `capi` is a TARGET of the command line."""
