"""RGB pictures in each of ROS's raw encodings, written from their definitions."""

import cv2
import numpy as np

ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 0], "bgra": [2, 1, 0, 0]}
BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"]
ENCODINGS = [f"{family}{bits}" for family in (*ORDERS, "mono", *BAYER) for bits in (8, 16)] + YUV
LOSSLESS = [f"{family}{bits}" for family in (*ORDERS, "mono") for bits in (8, 16)]


def original(rgb, encoding):
    """What `encoding` can hold of a picture."""
    return rgb[..., [1, 1, 1]] if encoding.startswith("mono") else rgb


def _yuv_rows(rgb, encoding):
    """BT.601 at video range."""
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
    y, u, v = (rgb @ matrix.T + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)
    height, width = y.shape
    size = (width // 2, height // 2 if encoding.startswith("nv") else height)
    planes = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (u, v)]
    colour = np.dstack(planes[::-1] if encoding == "nv21" else planes).reshape(-1, width)
    if encoding.startswith("nv"):
        return np.vstack([y, colour])
    return np.dstack([colour, y] if encoding in ("yuv422", "uyvy") else [y, colour])


def _rows(rgb, encoding):
    if encoding in YUV:
        return _yuv_rows(rgb, encoding)
    family = encoding.rstrip("0123456789")
    if encoding.endswith("16"):
        rgb = rgb.astype(np.uint16) << 8 | 0x80  # the two bytes differ, so their order matters
    if family not in BAYER:
        return rgb[..., ORDERS.get(family, [1])]
    mosaic = np.empty_like(rgb[..., 0])
    for index, colour in enumerate(family[-4:]):
        row, column = divmod(index, 2)
        mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
    return mosaic


def raw_fields(rgb, encoding, padding=0, big_endian=False):
    """The fields of a sensor_msgs/Image."""
    rows = _rows(rgb, encoding)
    rows = np.ascontiguousarray(rows, rows.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
    return {
        "height": rgb.shape[0],
        "width": rgb.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": rows.tobytes(),
    }
