import unittest

from slug import slugify


class SlugifyTest(unittest.TestCase):
    def test_lowers_case_and_drops_punctuation(self):
        self.assertEqual(slugify("Hello, World"), "hello-world")
