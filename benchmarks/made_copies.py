"""Copies of a photo as people make them, and pictures that only look like copies.

Each function takes a Pillow image and a `random.Random`.
"""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps


def crop(image, rng, share=None):
    share, shape = share or rng.uniform(0.2, 0.9), rng.uniform(0.8, 1.25)
    width = round(image.width * min(1, share**0.5 * shape))
    height = round(image.height * min(1, share**0.5 / shape))
    x, y = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((x, y, x + width, y + height))


def words(rng, count):
    return "".join(rng.choices("aeiou bcdlmnprst ", k=count))


def post(image, rng):
    """On a phone's screen, between bars, lines of text and buttons."""
    ground, ink = rng.choice([("white", "#222"), ("black", "#ddd"), ("#eef0f4", "#345")])
    page, margin = Image.new("RGB", (750, 1600), ground), rng.choice([0, 24, 60])
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 750, 110), rng.choice(["#075e54", "#333", ground]))
    for y in range(140, 1500, 44):
        draw.text((24, y), words(rng, rng.randint(10, 46)), ink, font_size=28)
    for x in range(50, 750, 150):
        draw.ellipse((x, 1520, x + 56, 1576), "#2d7ff9")
    shown, top = ImageOps.contain(image, (750 - 2 * margin, 1000)), rng.randint(200, 480)
    draw.rectangle((0, top - 16, 750, top + shown.height + 16), ground)
    page.paste(shown, ((750 - shown.width) // 2, top))
    return page


def meme(image, rng):
    image, bar = image.copy(), image.height // 5
    if rng.random() < 0.5:
        image = ImageOps.expand(image, (0, bar, 0, 0), "white")
        ImageDraw.Draw(image).text((9, 4), words(rng, 30), "black", font_size=bar // 2)
        return image
    draw, y = ImageDraw.Draw(image, "RGBA"), rng.randint(0, image.height - bar)
    draw.rectangle((0, y, image.width, y + bar), (0, 0, 0, rng.choice([0, 150, 255])))
    draw.text((9, y), words(rng, 30), rng.choice(["white", "yellow"]), font_size=bar * 0.7)
    return image


def filtered(image, rng):
    for kind in (ImageEnhance.Color, ImageEnhance.Brightness, ImageEnhance.Contrast):
        image = kind(image).enhance(rng.uniform(0.65, 1.4))
    return image.filter(rng.choice([ImageFilter.SHARPEN, ImageFilter.GaussianBlur(1.5)]))


def straightened(image, rng):
    turned = image.rotate(rng.uniform(-8, 8), Image.BICUBIC)
    return ImageOps.crop(turned, (image.width // 8, image.height // 8))


def through_a_lens(rgb, rng, blur):
    """With barrel distortion, dark corners, another exposure, blur and noise."""
    height, width = rgb.shape[:2]
    x, y = np.meshgrid(*(np.arange(n, dtype="f4") - n / 2 for n in (width, height)))
    out = (x * x + y * y) / (width**2 + height**2) * 4
    bend = 1 - rng.uniform(0.005, 0.03) * out
    rgb = cv2.remap(rgb, x * bend + width / 2, y * bend + height / 2, cv2.INTER_LINEAR)
    seen = cv2.GaussianBlur(rgb, (0, 0), blur).astype("f4") / 255
    seen = seen ** rng.uniform(0.75, 1.3) * (1 - rng.uniform(0.05, 0.3) * out)[..., None]
    seen += 0.012 * np.random.default_rng(rng.getrandbits(32)).standard_normal(seen.shape, "f4")
    return Image.fromarray((255 * seen).clip(0, 255).astype(np.uint8))


def phone(image, rng, clutter, size=(2016, 1512)):
    """A print on `clutter`: at an angle, trimmed, under uneven light, with glare and a thumb."""
    size = size[:: rng.choice([1, -1])]
    image = ImageOps.crop(image, tuple(round(rng.uniform(0, 0.02) * n) for n in image.size * 2))
    paper, (width, height) = np.asarray(image).astype("f4"), image.size
    x, y = np.meshgrid(np.linspace(0, 1, width, dtype="f4"), np.linspace(0, 1, height, dtype="f4"))
    glare = np.exp(-(((x - rng.random()) / 0.2) ** 2) - ((y - rng.random()) / 0.3) ** 2)
    light = rng.uniform(0.5, 0.8) + rng.uniform(-0.2, 0.2) * x + rng.uniform(-0.2, 0.2) * y
    paper = paper * light[..., None] * [rng.uniform(0.85, 1.15) for _ in "rgb"] + rng.uniform(5, 35)
    paper = (paper + rng.uniform(0, 230) * glare[..., None]).clip(0, 255).astype(np.uint8)
    own = np.array([0, width, width + 1j * height, 1j * height])
    turn = np.exp(1j * np.radians(rng.gauss(0, 7) + rng.choice([0, 0, 0, 90, -90])))
    quad = (own - own.mean()) * turn
    quad += [0.07 * min(image.size) * complex(rng.uniform(-1, 1), rng.uniform(-1, 1)) for _ in own]
    fill = rng.uniform(0.25, 1.02)
    quad *= fill * min(size[0] / np.ptp(quad.real), size[1] / np.ptp(quad.imag))
    quad += complex(*(n * (0.5 + (1 - fill) * rng.uniform(-0.3, 0.3)) for n in size))
    ends = [np.column_stack([one.real, one.imag]).astype("f4") for one in (own, quad)]
    scene, move = np.array(clutter.resize(size)), cv2.getPerspectiveTransform(*ends)
    cv2.warpPerspective(paper, move, size, scene, borderMode=cv2.BORDER_TRANSPARENT)
    if rng.random() < 0.3:
        thumb = ends[1][:2].mean(axis=0).astype(int).tolist()
        cv2.circle(scene, thumb, round(0.07 * fill * min(size)), (200, 150, 125), -1)
    return through_a_lens(scene, rng, rng.uniform(0.5, 3) * max(size) / 2016)


def another_shot(image, rng):
    """The camera turned and zoomed. Nothing moves, which makes it harder than most real shots."""
    focal, size = 1.2 * max(image.size), tuple(round(0.7 * n) for n in image.size)
    zoom = focal * rng.choice([0.85, 1, 1, 1.4])
    turn = cv2.Rodrigues(np.array([rng.gauss(0, 0.025) for _ in "xyz"]))[0]
    before = np.array([[focal, 0, image.width / 2], [0, focal, image.height / 2], [0, 0, 1]])
    after = np.array([[zoom, 0, size[0] / 2], [0, zoom, size[1] / 2], [0, 0, 1]])
    move = after @ turn @ np.linalg.inv(before)
    rgb = cv2.warpPerspective(np.asarray(image), move, size, borderMode=cv2.BORDER_REFLECT)
    return through_a_lens(rgb, rng, 0.5)


def in_ornate_frame(image, rng):
    grain = np.random.default_rng(rng.getrandbits(32)).integers(60, 220, (40, 50, 3), np.uint8)
    frame = Image.fromarray(grain).resize((800, 640), Image.BICUBIC)
    frame.paste(image.resize((480, 360)), (160, 140))
    return frame


def with_logo(image, rng):
    image = image.resize((640, 480))
    draw = ImageDraw.Draw(image)
    draw.rectangle((420, 360, 630, 470), "navy")
    draw.text((430, 365), f"{words(rng, 9)}\n{words(rng, 9)}", "gold", font_size=44)
    return image


DECORATIONS = {
    "post": lambda image, rng: post(image.resize((600, 400)), rng),
    "meme": lambda image, rng: meme(image.resize((640, 480)), rng),
    "frame": in_ornate_frame,
    "logo": with_logo,
}
EDITS = {
    "crop": crop,
    "mirrored crop": lambda image, rng: ImageOps.mirror(crop(image, rng)),
    "post": post,
    "cropped post": lambda image, rng: post(crop(image, rng, 0.6), rng),
    "meme": meme,
    "filtered": filtered,
    "straightened": straightened,
    "squeezed": lambda image, rng: image.resize((300, 300)),
    "tiny": lambda image, rng: ImageOps.contain(image, (64, 64)),
}
