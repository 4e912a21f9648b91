"""Naming the cameras of a tree, and picking the one that was asked for."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from oddframe.errors import UsageError
from oddframe.footage.recorders import words
from oddframe.footage.recorders.layouts import OWN_PATTERN, VISERON, Stamp
from oddframe.footage.recorders.telling_apart import (
    Groups,
    are_counted,
    at_once,
    by_tag,
    take_turns,
    views_differ,
)
from oddframe.footage.recorders.walking import Found, grouped

_NUMBERED = re.compile(r"(.*\d)-(\d\d+)")


def name_cameras(found: list[Found]) -> None:
    """Namesakes are one camera, unless their times or their pictures say otherwise."""
    stamped = [each for each in found if each.stamp]
    for own in grouped(
        stamped, lambda e: e.stamp and (e.stamp.camera, e.stamp.home, e.real[: -len(e.path.name)])
    ):
        _place(own)
    _without_counters(stamped)
    for namesakes in grouped(stamped, lambda each: each.camera):
        homes = grouped(namesakes, _home)
        if len(homes) > 1 and _are_apart(homes):
            _name_after(homes, [_home(files[0]) for files in homes])
    for own in grouped(stamped, lambda each: each.camera):
        for label, files in by_tag(own).items():
            for each in files if len(files) < len(own) else ():
                each.camera, each.label = "_".join(filter(None, [each.camera, label])), label
                each.guessed = False
    _name_folders(found)
    for each in found:
        each.camera = as_text(each.camera)


def _place(files: list[Found]) -> None:
    """For those of one camera in one folder: what the folders that were given add to the name."""
    first, folders = files[0].stamp, files[0].given_path[: None if files[0].is_folder else -1]
    assert first
    camera, home, guessed = first.camera, first.home, first.guessed
    if guessed and not any(camera in name for name in files[0].given_path):
        # What lies above a folder such as `normal` is more likely a project than a camera.
        camera, home = "", f"{home}/{camera}"
    elif not camera or words.names_no_camera(camera):
        above = _above_plain_folders(home)
        if (name := above.rpartition("/")[2]) in folders and not words.is_host(name):
            camera, home, guessed = name, above.rpartition("/")[0], True
    kinds = [name for name in folders if words.is_plain(name) and not words.is_sorting(name)]
    for each in files:
        assert each.stamp
        if (camera, home) != (first.camera, first.home):
            each.stamp = replace(each.stamp, home=home)
        each.camera, each.guessed, each.label = camera, guessed, first.designator
        if each.stamp.recorder != OWN_PATTERN:
            each.tag = " ".join([*map(words.bare, kinds), each.stamp.tag]).strip()


def _above_plain_folders(path: str) -> str:
    above, _, name = path.rpartition("/")
    return _above_plain_folders(above) if words.names_no_camera(name) else path


def _without_counters(found: list[Found]) -> None:
    """`cam1-07` is a camera, or else the seventh event of `cam1`."""
    numbered = {each: match for each in found if (match := _NUMBERED.fullmatch(each.camera))}
    named = [each for each in numbered if each.stamp and each.stamp.source == "name"]
    for own in grouped(named, lambda each: (numbered[each][1], _home(each))):
        groups = grouped(own, lambda each: each.camera)
        if are_counted(groups, [int(numbered[files[0]][2]) for files in groups]):
            for each in own:
                each.camera = numbered[each][1]


def _stamp(found: Found) -> Stamp:
    assert found.stamp
    return found.stamp


def _home(found: Found) -> str:
    return words.without_occasions(_stamp(found).home)


def _are_apart(homes: Groups) -> bool:
    # Viseron moves footage from tier to tier, events at another age than the rest.
    tiers = _stamp(homes[0][0]).recorder == VISERON
    return (not tiers and take_turns(homes)) or at_once(homes) or views_differ(homes)


def _name_after(groups: Groups, folders: list[str]) -> None:
    """Puts as much of each group's folder before its name as the folders do not share."""
    levels = zip(*(folder.split("/") for folder in folders), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    for folder, files in zip(folders, groups, strict=True):
        parts = folder.split("/")
        # Footage without a name would pass for any camera's.
        name = "/".join(filter(None, [*parts[shared:], files[0].camera])) or parts[-1]
        for each in files:
            each.camera, each.guessed = name, each.guessed or not each.camera


def _name_folders(found: list[Found]) -> None:
    """Footage of no camera's name is named after its folders, if they show different scenes."""

    def folder(each: Found) -> str:
        return words.without_sorting(os.path.dirname(each.real).replace(os.sep, "/"))

    cameras = grouped([each for each in found if each.camera], lambda each: each.camera)
    nameless = grouped([each for each in found if not (each.camera or each.unlisted)], folder)
    if not nameless or len(cameras) > 1:
        return
    taken = {folder(each) for files in cameras for each in files}
    nameless = [files for files in nameless if folder(files[0]) not in taken]
    if len(nameless + cameras) > 1 and views_differ(nameless + cameras):
        _name_after(nameless, [folder(files[0]) for files in nameless])


def merge_guesses(found: list[Found]) -> list[str]:
    """Makes one camera of names that were only guessed, if one could have recorded them all.

    Returns the names that are given up.
    """
    named = [each for each in found if each.camera]
    groups = grouped(named, lambda each: each.camera)
    names = [files[0].camera for files in groups]
    if len(names) < 2 or not all(each.guessed for each in named):
        return []
    if take_turns(groups) and not all(map(words.is_sorting, names)):
        return []
    if at_once(groups) or views_differ(groups):
        return []
    for each in named:
        each.camera = ""
    return names


def of_camera(found: list[Found], wanted: str, aliases: dict[str, str], when: str) -> list[Found]:
    """Where no path names a camera, a folder of that name holds its footage, or else all is its.

    `when` is the span that was searched, if any.
    """
    cameras = sorted({each.camera for each in found if each.camera})
    own = set(_called(found, wanted, aliases))
    name = min((each.camera for each in own), default=wanted)
    others = set(cameras) - {name}
    folders = {f"{each.stamp.home}/{each.camera}" for each in own if each.stamp}

    def is_filed_under_it(each: Found) -> bool:
        if each in own or (each.camera and not each.guessed):
            return False
        if each.camera and each.stamp and own:
            return each.stamp.home in folders
        return wanted.casefold() in map(str.casefold, each.given_path)

    def names_none(each: Found) -> bool:
        named = each.stamp.camera if each.stamp else each.camera
        return not (each.camera and named) or words.is_plain(named)

    adopted = set(filter(is_filed_under_it, found))
    if not (own or adopted or cameras[1:]) and all(map(names_none, found)):
        adopted = set(found)
    if not (own or adopted):
        raise UsageError(
            f"There is no footage of a camera {wanted!r}{when and ' '}{when}; "
            f"give --camera one of: {', '.join(cameras)}."
        )
    # A folder that could not be listed may hold the camera's files.
    adopted |= {each for each in found if each.unlisted and others.isdisjoint(each.given_path)}
    for each in adopted:
        each.camera = name
    return [each for each in found if each in own or each in adopted]


def as_text(name: str) -> str:
    """A name that can be written as UTF-8, whatever bytes the file system holds."""
    return os.fsencode(name).decode(errors="backslashreplace")


def meant_by(wanted: str, cameras: Iterable[tuple[str, str]]) -> set[str]:
    """Of these names, each with its label, the one that was asked for or else all that fit."""
    known = set(cameras)
    exact = {name for name, _ in known if name == wanted}
    return exact or {
        name for name, label in known if name and words.bare(wanted) in words.spellings(name, label)
    }


def _called(found: list[Found], wanted: str, aliases: dict[str, str]) -> list[Found]:
    cameras = {(each.camera, each.label) for each in found}
    if wanted not in dict(cameras):
        wanted = aliases.get(wanted, wanted)
    if names := meant_by(wanted, cameras):
        return [each for each in found if each.camera in names]
    ending = f"/{wanted.strip('/')}".casefold()
    return [
        each
        for each in found
        if each.camera
        and each.stamp
        and f"{each.stamp.home}/{each.camera.rpartition('/')[2]}".casefold().endswith(ending)
    ]
