"""The shop's settings, read once when a service starts or reloads."""

import configparser

_file = configparser.ConfigParser(interpolation=None)
with open("/etc/shop/shop.conf") as _source:
    _file.read_file(_source)


def get(section, name):
    return _file.get(section, name)


def number(section, name):
    return _file.getint(section, name)
