"""Finds the keypoints of grey images by SIFT's first steps: `python features.py`.

A keypoint is an extremum of the difference of Gaussians, in place and in scale.
"""

from functools import reduce
from itertools import pairwise
from random import Random

from davy.reuse import last_report, reusable
from davy.sql import SparkSession
from davy.sql import functions as F

SIDE = 64
CONTRAST = 1.5


def blurred(image):
    """Blur with the binomial kernel 1 4 6 4 1, along the rows and then along the columns."""
    for _ in range(2):
        padded = ([row[0]] * 2 + list(row) + [row[-1]] * 2 for row in image)
        rows = [
            [(p[x] + 4 * (p[x + 1] + p[x + 3]) + 6 * p[x + 2] + p[x + 4]) / 16 for x in range(SIDE)]
            for p in padded
        ]
        image = list(zip(*rows, strict=True))
    return image


def difference(one, other):
    return [[a - b for a, b in zip(*rows, strict=True)] for rows in zip(one, other, strict=True)]


@reusable
@F.udf("array<struct<x:int,y:int,scale:int>>")
def keypoints(pixels):
    scales = [[pixels[at : at + SIDE] for at in range(0, SIDE * SIDE, SIDE)]]
    # Each scale has twice the variance of the last, so that the differences are comparable.
    for passes in (1, 1, 2, 4, 8):
        scales.append(reduce(lambda image, _: blurred(image), range(passes), scales[-1]))
    del scales[0]
    layers = [difference(*pair) for pair in pairwise(scales)]

    def is_extremum(x, y, scale):
        near = layers[scale - 1 : scale + 2]
        around = [
            value for layer in near for row in layer[y - 1 : y + 2] for value in row[x - 1 : x + 2]
        ]
        return layers[scale][y][x] in (min(around), max(around))

    return [
        (x, y, scale)
        for scale in range(1, len(layers) - 1)
        for y in range(1, SIDE - 1)
        for x in range(1, SIDE - 1)
        if abs(layers[scale][y][x]) > CONTRAST and is_extremum(x, y, scale)
    ]


def inputs(count):
    """Make images of bright discs on noise."""
    random = Random(5)

    def image():
        pixels = bytearray(random.choices(range(16), k=SIDE * SIDE))
        for _ in range(12):
            x, y = random.randrange(5, SIDE - 5), random.randrange(5, SIDE - 5)
            radius = random.randint(2, 5)
            for dx in range(-radius, radius + 1):
                for dy in range(-radius, radius + 1):
                    if dx * dx + dy * dy < radius * radius:
                        pixels[(y + dy) * SIDE + x + dx] = 255
        return bytes(pixels)

    return [image() for _ in range(count)]


def query(images):
    return images.agg(F.sum(F.size(keypoints("value"))).alias("keypoints"))


if __name__ == "__main__":
    with SparkSession.builder.config("davy.reuse", True).getOrCreate() as spark:
        for count in (8, 10):
            query(spark.createDataFrame(inputs(count), "binary")).show()
            print(last_report(spark)["reuse"])
