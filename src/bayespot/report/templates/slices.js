// Decoding a scene's arrays, and slicing its layers and meshes. viewer.js lists the scene's fields.

const ARRAY_TYPES = { u1: Uint8Array, u4: Uint32Array, f4: Float32Array };
const MISSING_CODE = 255; // as in viewer.py
const OUTSIDE_MASK_RGB = [120, 150, 190];
const OUTSIDE_MASK_OPACITY = 0.35;
const PROBABILITY_RGB = [255, 40, 70];

// Recursively replace each encoded array in `node` with a typed array.
async function decodeArrays(node) {
  if (node === null || typeof node !== "object") return node;
  if (node.base64 !== undefined) {
    const binary = atob(node.base64);
    const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new ARRAY_TYPES[node.dtype](await new Response(stream).arrayBuffer());
  }
  await Promise.all(Object.keys(node).map(async (key) => (node[key] = await decodeArrays(node[key]))));
  return node;
}

const getStrides = (layer) => [layer.shape[1] * layer.shape[2], layer.shape[2], 1];

// Return the index of the nearest voxel along `axis`, or NaN outside the layer.
function findAxisIndex(layer, axis, position) {
  const index = Math.round((position - layer.origin[axis]) / layer.spacing[axis]);
  return index >= 0 && index < layer.shape[axis] ? index : NaN;
}

// Return the flat index of the nearest voxel, or NaN outside the layer.
function findVoxelIndex(layer, point) {
  return getStrides(layer).reduce((sum, stride, axis) => sum + stride * findAxisIndex(layer, axis, point[axis]), 0);
}

// Return a canvas with a pixel for each voxel of the slice, or null if the slice is outside the layer.
function renderSlice(layer, plane, slicePosition, greyTable, overlayOpacity, palette) {
  const sliceIndex = findAxisIndex(layer, plane.normal_axis, slicePosition);
  if (Number.isNaN(sliceIndex)) return null;
  const strides = getStrides(layer);
  const [width, height] = plane.display_axes.map((axis) => layer.shape[axis]);
  const [columnStride, rowStride] = plane.display_axes.map((axis) => strides[axis]);
  const image = new ImageData(width, height);
  for (let row = 0, offset = 0; row < height; row++) {
    for (let column = 0; column < width; column++, offset += 4) {
      const voxel = sliceIndex * strides[plane.normal_axis] + column * columnStride + row * rowStride;
      const code = layer.codes[voxel];
      const grey = code === MISSING_CODE ? 0 : greyTable[code];
      let alpha = OUTSIDE_MASK_OPACITY, colour = OUTSIDE_MASK_RGB;
      if (layer.mask[voxel]) {
        alpha = (overlayOpacity * layer.overlay[voxel]) / 255;
        colour = layer.labels && alpha ? palette[(layer.labels[voxel] - 1) % palette.length] : PROBABILITY_RGB;
      }
      for (let channel = 0; channel < 3; channel++) image.data[offset + channel] = grey + alpha * (colour[channel] - grey);
      image.data[offset + 3] = 255;
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// Return the polygons in which a mesh intersects a slice. In 2-D, `triangles` is null and the vertices are one polygon.
function computeCrossSection(vertices, triangles, normalAxis, slicePosition) {
  const vertexCount = vertices.length / 3;
  const getVertex = (index) => vertices.subarray(3 * index, 3 * index + 3);
  if (!triangles) return [Array.from({ length: vertexCount }, (_, index) => getVertex(index))];
  const getSignedDistance = (index) => vertices[3 * index + normalAxis] - slicePosition;
  // A polygon enters each intersected triangle by one edge and exits by another. An edge's key is
  // (the vertex above the slice) * vertexCount + (the vertex below it).
  const nextEdges = new Map();
  for (let offset = 0; offset < triangles.length; offset += 3) {
    let entryEdge, exitEdge;
    for (let corner = 0; corner < 3; corner++) {
      const from = triangles[offset + corner], to = triangles[offset + ((corner + 1) % 3)];
      if (getSignedDistance(from) > 0 && getSignedDistance(to) <= 0) entryEdge = from * vertexCount + to;
      if (getSignedDistance(to) > 0 && getSignedDistance(from) <= 0) exitEdge = to * vertexCount + from;
    }
    if (entryEdge !== undefined) nextEdges.set(entryEdge, exitEdge);
  }
  const polygons = [];
  for (let edge of nextEdges.keys()) {
    const polygon = [];
    while (nextEdges.has(edge)) {
      const above = Math.floor(edge / vertexCount), below = edge % vertexCount, nextEdge = nextEdges.get(edge);
      const fraction = getSignedDistance(above) / (getSignedDistance(above) - getSignedDistance(below));
      polygon.push(getVertex(above).map((value, axis) => value + fraction * (getVertex(below)[axis] - value)));
      nextEdges.delete(edge);
      edge = nextEdge;
    }
    polygons.push(polygon);
  }
  return polygons;
}

