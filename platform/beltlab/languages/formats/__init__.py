"""Django's format modules, which `FORMAT_MODULE_PATH` names."""
