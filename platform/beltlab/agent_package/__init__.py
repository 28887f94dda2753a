"""The distribution `beltlab-agent`, which is made of some of Beltlab's own files."""
