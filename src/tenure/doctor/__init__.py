"""Why a deletion is stuck, what forcing it would leave behind, and what was left."""
