"""Getting ovow onto a machine: the prepared folder, export, the doctor and timing."""
