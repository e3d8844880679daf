"""Installs Node and npm into the given folder. From conda-forge, as Debian's are too old for the linter."""

import asyncio
import sys

import rattler


async def install(folder: str) -> None:
    records = await rattler.solve(["conda-forge"], ["nodejs>=22.13"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(sys.argv[1]))
