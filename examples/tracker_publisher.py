"""Publish robots' poses for `swarmloop run --tracker`.

It reads lines of `ID X Y HEADING` (metres and radians, in the arena's frame) and sends each on at once:

    my_marker_detector | python tracker_publisher.py tcp://127.0.0.1:5801
    swarmloop run monee-epuck --fleet lab.toml --tracker 127.0.0.1:5801

To use a tracker's own library instead, call `publish` from its callback.
"""

import sys

import zmq


def publish(socket: zmq.Socket, poses: dict[str, list[float]]) -> None:
    """Send only what was really seen just now. A robot whose pose stops coming is held still."""
    socket.send_json({"format": 1, "poses": poses})


def main(address: str = "tcp://127.0.0.1:5801") -> None:
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger, socket.sndhwm = 0, 100
        socket.bind(address)
        print(socket.last_endpoint.decode(), flush=True)
        for line in sys.stdin:
            try:
                marker, x, y, heading = line.split()
                publish(socket, {marker: [float(x), float(y), float(heading)]})
            except ValueError:
                print(f"Skipped {line!r}: write ID X Y HEADING.", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
