import atexit
import gc


def run() -> None:
    """The program `hyperjit`."""
    # The libraries load very many objects that never die, so searching them for cycles, during the
    # run and again at its end, is a large part of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from hyperjit.cli import main

    main(prog_name="hyperjit")


if __name__ == "__main__":
    run()
