"""The program's own classes, as elements, as keys and in an accumulator."""

import enum
import sys
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pyspark import AccumulatorParam, SparkContext
from pyspark.sql import Row, SparkSession

sc = SparkContext.getOrCreate()
spark = SparkSession(sc)
planes = spark.read.csv(f"{sys.argv[1]}/planes.csv", header=True, inferSchema=True, nullValue="NA")

Maker = namedtuple("Maker", "name engines")


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2

    @classmethod
    def of(cls, seats):
        return cls.LARGE if seats >= 150 else cls.SMALL


class Plane(NamedTuple):
    maker: Maker
    seats: int
    year: int | None = None

    @property
    def size(self):
        return Size.of(self.seats)


@dataclass(order=True)
class Fleet:
    planes: int = 0
    seats: int = 0
    years: set = field(default_factory=set, compare=False, repr=False)

    def add(self, plane):
        return self + Fleet(1, plane.seats, {plane.year} - {None})

    def __add__(self, other):
        return Fleet(self.planes + other.planes, self.seats + other.seats, self.years | other.years)


class Rule(ABC):
    def __init__(self, limit):
        self.__limit = limit

    def __call__(self, plane):
        return self.measure(plane) >= self.__limit

    @abstractmethod
    def measure(self, plane): ...


class Roomy(Rule):
    def __init__(self):
        super().__init__(20)

    def measure(self, plane):
        return plane.seats


class Counts(AccumulatorParam):
    def zero(self, value):
        return Counter()

    def addInPlace(self, ours, theirs):
        ours.update(theirs)
        return ours


def weekday(year):
    return datetime.strptime(f"{year}-01-01", "%Y-%m-%d").strftime("%A")


def parse(row):
    global sizes
    plane = Plane(Maker(row.manufacturer.split()[0], row.engines), row.seats, row.year)
    sizes += {plane.size: 1}
    return plane


def by_decade(group):
    decades = defaultdict(lambda: 0)
    for plane in group:
        decades[(plane.year or 0) // 10 * 10] += 1
    return decades


sizes = sc.accumulator(Counter(), Counts())
fleet = planes.rdd.map(parse).filter(Roomy()).cache()
makers = fleet.keyBy(lambda plane: plane.maker).aggregateByKey(Fleet(), Fleet.add, Fleet.__add__, 3)
for maker, total in makers.top(3, key=lambda pair: pair[1]):
    print(maker, total, min(total.years), isinstance(total, Fleet))
print(sorted((size.name, count) for size, count in sizes.value.items()))

decades = fleet.groupBy(lambda plane: plane.size).mapValues(by_decade).collectAsMap()
print(sorted(decades[Size.LARGE].items()))

days = fleet.filter(lambda plane: plane.year).map(lambda p: Row(day=weekday(p.year), seats=p.seats))
days.toDF().groupBy("day").sum("seats").orderBy("day").show()
